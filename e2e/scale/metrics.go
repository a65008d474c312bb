package scale

import (
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"
)

// metrics has the value of each of the server's series, by its name and labels.
type metrics map[string]float64

func (r *run) scrape(ctx context.Context) (metrics, error) {
	page, err := r.fleet.Server.Probe(ctx, "/metrics")
	m := metrics{}
	for line := range strings.Lines(page) {
		if i := strings.LastIndexByte(line, ' '); i > 0 && line[0] != '#' {
			m[line[:i]], _ = strconv.ParseFloat(strings.TrimSpace(line[i:]), 64)
		}
	}
	return m, err
}

// since turns counters into their increases.
func (m metrics) since(before metrics) metrics {
	for series, value := range before {
		m[series] -= value
	}
	return m
}

// calls counts the store's of some kinds.
func (m metrics) calls(kinds ...string) (total float64) {
	for _, kind := range kinds {
		total += m[`flotilla_store_call_duration_seconds_count{call="`+kind+`"}`]
	}
	return total
}

func (m metrics) storeReads() float64 { return m.calls("get", "list", "blob_get") }

func (m metrics) storeWrites() float64 {
	return m.calls("create", "swap", "delete", "blob_put", "blob_delete")
}

func (m metrics) storeCalls() float64 { return m.storeReads() + m.storeWrites() }

// latency returns, in seconds, the mean of a method's calls and the least bound of
// a bucket that has 99% of them.
func (m metrics) latency(method string) (mean, p99 float64) {
	series := func(part string) string {
		return `flotilla_grpc_call_duration_seconds_` + part + `{method="` + method + `"`
	}
	count, p99 := m[series("count")+"}"], math.Inf(1)
	for name, within := range m {
		if rest, ok := strings.CutPrefix(name, series("bucket")+`,le="`); ok && count > 0 && within >= 0.99*count {
			bound, _ := strconv.ParseFloat(strings.TrimSuffix(rest, `"}`), 64)
			p99 = min(p99, bound)
		}
	}
	return m[series("sum")+"}"] / count, p99
}

func get(ctx context.Context, addr, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+addr+path, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", path, response.Status)
	}
	return io.ReadAll(response.Body)
}
