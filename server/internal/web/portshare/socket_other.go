//go:build !linux

package portshare

import (
	"net"
	"time"
)

// giveUpAfter leaves it to pings, as grpc-go does on these systems.
func giveUpAfter(net.Conn, time.Duration) {}
