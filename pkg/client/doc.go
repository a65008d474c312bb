// Package client talks to a Flotilla server.
//
// Errors carry a reason that package problem reads. A change becomes a durable
// operation on the server: Submit and Follow survive a server that restarts,
// and giving up on them cancels nothing.
package client
