// Package view turns the server's answers into what the CLI prints. A Printer
// writes results to standard output, in Helm's layout where Helm has one, and a
// Progress reports a running operation on standard error.
package view
