package observe

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/flotilla-sh/flotilla/internal/instrument"
	"github.com/flotilla-sh/flotilla/internal/label"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// Certificates collects, for each use, the first expiry among the certificates
// that list returns.
func Certificates(list func() ([]*flotillav1.Certificate, error)) prometheus.Collector {
	return instrument.Expiries(func() map[string]int64 {
		// A server that can't make its certificate fails every call, which says more.
		certificates, _ := list()
		first := map[string]int64{}
		for _, c := range certificates {
			use, expires := label.Of(c.GetUse()), c.GetExpires().GetSeconds()
			if known, ok := first[use]; !ok || expires < known {
				first[use] = expires
			}
		}
		return first
	})
}
