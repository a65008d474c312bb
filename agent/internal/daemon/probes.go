package daemon

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/flotilla-sh/flotilla/internal/instrument"
)

// ready passes for a standby too, or no rolling update could replace a leader.
func (d *daemon) ready() bool {
	return d.joined.Load() && !d.draining.Load() && (d.connected() || d.election.Standby())
}

func (d *daemon) connected() bool {
	client := d.client.Load()
	return client != nil && client.Connected()
}

func (d *daemon) metrics() *prometheus.Registry {
	registry := d.kit.Metrics
	gauge := func(name, help string, value func() float64) {
		registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Namespace: "flotilla_agent", Name: name, Help: help}, value))
	}
	gauge("connected", "1 if this agent leads and has a session with the server.", oneIf(d.connected))
	gauge("standby", "1 if another agent holds the Lease.", oneIf(d.election.Standby))
	gauge("releases_changing", "Releases for which a command is running.", func() float64 { return float64(d.gate.Running()) })
	registry.MustRegister(instrument.Expiries(func() map[string]int64 {
		if client := d.client.Load(); client != nil && client.CertificateExpiry() != 0 {
			return map[string]int64{"agent": client.CertificateExpiry()}
		}
		return nil
	}))
	return registry
}

func oneIf(condition func() bool) func() float64 {
	return func() float64 {
		if condition() {
			return 1
		}
		return 0
	}
}
