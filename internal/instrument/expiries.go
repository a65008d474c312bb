package instrument

import "github.com/prometheus/client_golang/prometheus"

// Expiries collects when certificates expire, in Unix seconds by their use.
func Expiries(read func() map[string]int64) prometheus.Collector {
	desc := prometheus.NewDesc("flotilla_certificate_expiry_timestamp_seconds", "When a certificate in use expires.", []string{"use"}, nil)
	return prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		for use, expires := range read() {
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(expires), use)
		}
	})
}
