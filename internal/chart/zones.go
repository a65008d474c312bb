package chart

import _ "time/tzdata" // Templates name time zones, and neither an image nor Windows has their files.
