package daemon

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"

	"github.com/flotilla-sh/flotilla/internal/jointoken"
)

// listeners are the server's ports, and the addresses by which others know them.
type listeners struct {
	grpc, probe net.Listener
	// nats is nil if the broker is off. The broker opens its port itself.
	nats *net.TCPAddr

	grpcAddress, natsAddress string
	// hosts are the names that the server's certificate must hold.
	hosts []string
}

// open leaves what it has opened for close, even if it fails.
func (l *listeners) open(ctx context.Context, s Settings) (err error) {
	if l.probe, err = listen(ctx, "--probe-listen", s.ProbeListen); err != nil {
		return err
	}
	if l.grpc, err = listen(ctx, "--listen", s.Listen); err != nil {
		return err
	}
	hostname, _ := os.Hostname()
	l.hosts = []string{"localhost", "127.0.0.1", "::1"}
	l.grpcAddress, err = l.advertise("--advertise", s.Advertise, s.Listen, l.grpc.Addr().(*net.TCPAddr), hostname)
	if err != nil || s.NATSListen == "" || s.NATS.replacesEmbedded() {
		return err
	}

	// Trying the port settles a port of 0 before it goes into join tokens.
	trial, err := listen(ctx, "--nats-listen", s.NATSListen)
	if err != nil {
		return err
	}
	defer trial.Close()
	l.nats = trial.Addr().(*net.TCPAddr)
	if s.Advertise != "" {
		hostname, _, _ = net.SplitHostPort(s.Advertise)
	}
	l.natsAddress, err = l.advertise("--nats-advertise", s.NATSAdvertise, s.NATSListen, l.nats, hostname)
	return err
}

func listen(ctx context.Context, flag, address string) (net.Listener, error) {
	// Go would take an empty address for every interface.
	if _, _, err := net.SplitHostPort(address); err != nil {
		return nil, fmt.Errorf("%s %q is not of the form HOST:PORT", flag, address)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return listener, nil
}

// advertise returns the given address or else the listener's, in which
// machine stands for "every interface".
func (l *listeners) advertise(flag, given, listen string, bound *net.TCPAddr, machine string) (string, error) {
	host, _, _ := net.SplitHostPort(listen)
	if bound.IP.IsUnspecified() {
		host = machine
	}
	address := cmp.Or(given, net.JoinHostPort(host, strconv.Itoa(bound.Port)))
	if err := jointoken.CheckAddress(address); err != nil {
		return "", fmt.Errorf("%s: %w", flag, err)
	}
	advertised, _, _ := net.SplitHostPort(address)
	if net.ParseIP(advertised).IsUnspecified() {
		return "", fmt.Errorf("%s: nobody can dial %s: give a name or address of this machine", flag, address)
	}
	for _, name := range []string{advertised, host} {
		if name != "" && !slices.Contains(l.hosts, name) {
			l.hosts = append(l.hosts, name)
		}
	}
	return address, nil
}

func (l *listeners) close() {
	for _, listener := range []net.Listener{l.grpc, l.probe} {
		if listener != nil {
			_ = listener.Close()
		}
	}
}
