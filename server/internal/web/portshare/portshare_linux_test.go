package portshare

import (
	"crypto/tls"
	"net"
	"testing"

	"golang.org/x/sys/unix"
)

func TestGRPCKeepsItsUserTimeout(t *testing.T) {
	port := running(t)
	go func() {
		// The handshake ends when the test closes its end.
		_, _ = (&tls.Dialer{Config: &tls.Config{NextProtos: []string{"h2"}}}).DialContext(t.Context(), "tcp", port.GRPC.Addr().String())
	}()
	conn, err := port.GRPC.Accept()
	check(t, err)
	defer conn.Close()
	raw, err := conn.(*replayer).Conn.(*net.TCPConn).SyscallConn()
	check(t, err)
	check(t, raw.Control(func(fd uintptr) {
		if got, err := unix.GetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT); got != int(Silence.Milliseconds()) {
			t.Errorf("TCP_USER_TIMEOUT is %d: %v", got, err)
		}
	}))
}
