package chart

// Templates name time zones, and neither an image nor Windows has their files.
import _ "time/tzdata" // Templates name zones, and an image has no files for them.
