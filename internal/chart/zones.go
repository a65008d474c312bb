package chart

// Templates name time zones, and neither an image nor Windows has their files.
import _ "time/tzdata"
