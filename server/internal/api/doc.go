// Package api implements the gRPC services that users call. Its methods return
// problems, which the daemon's interceptor turns into statuses.
package api
