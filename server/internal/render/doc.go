// Package render renders charts in a pool of warm worker processes.
//
// A template cannot be cancelled, and one that overflows the stack or exhausts
// memory ends its process. So each render runs in a copy of the server's own
// program, under limits on time and memory, and a worker that breaks one is
// replaced. A program that makes a Pool must start like this, in main or TestMain:
//
//	if render.IsWorker() {
//		if err := render.RunWorker(); err != nil { ... }
//		return
//	}
package render
