package testbed

import (
	"context"
	"math/rand/v2"
	"net"
	"strconv"
	"syscall"
)

// Below the ports that Linux and macOS give to outgoing connections, so that
// none takes an address while its process starts or is down for a restart.
const firstPort, portCount = 10000, 22000

// FreeAddr returns a loopback HOST:PORT on which nothing listens. No other
// caller, in any process, is given it while this process lives. It panics if
// loopback can't be used at all.
func FreeAddr() string {
	var err error
	for range 1000 {
		port := firstPort + rand.IntN(portCount)
		addr := net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
		if err = claim(port); err != nil {
			continue
		}
		var listener net.Listener
		if listener, err = new(net.ListenConfig).Listen(context.Background(), "tcp", addr); err == nil {
			_ = listener.Close()
			return addr
		}
	}
	panic("testbed: no free loopback port: " + err.Error())
}

// claim holds the UDP port of the same number until this process ends, as a
// lock between test packages. A raw descriptor has no finalizer to release it.
func claim(port int) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	syscall.CloseOnExec(fd)
	if err := syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port}); err != nil {
		_ = syscall.Close(fd)
		return err
	}
	return nil
}
