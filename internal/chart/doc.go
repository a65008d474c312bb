// Package chart loads chart archives and renders them, with the same output as
// Helm, byte for byte.
//
// Load checks an archive against the limits and returns a Bundle, which can be
// rendered any number of times, also at once. Templates cannot be cancelled and
// may use any amount of time and memory, so a program that renders other
// people's charts must do so in a process that it can kill.
package chart
