// Package link is the agent protocol, as both of its ends speak it on any carrier.
//
// A [Conn] is one session. It numbers frames, exchanges heartbeats, and cuts
// the messages of concurrent calls into chunks that take turns within a window.
// It repairs nothing: a gap or a silence ends the session, every open call
// fails, and the agent starts another.
//
// On a Conn, the server's [Client] is a module.Cluster whose calls the agent's
// [Serve] hands to another module.Cluster. Content that the agent has lately
// received is left out of commands.
//
// A carrier gives [NewConn] a function that sends a frame, calls [Conn.Receive]
// with each frame that arrives, and calls [Conn.End] when it breaks.
package link
