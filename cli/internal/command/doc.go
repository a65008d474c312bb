// Package command is the CLI's commands: their arguments, flags and exit
// status. They reach the server only through pkg/client, and print only
// through package view.
package command
