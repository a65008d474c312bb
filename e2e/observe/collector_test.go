package observe_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	tracev1 "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

// collector receives OTLP over HTTP.
type collector struct {
	mu     sync.Mutex
	traces map[string]map[string]span
	leaked bool
}

type span struct{ name, parent string }

func (c *collector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	// An export request has the same encoding as this.
	data := &tracev1.TracesData{}
	if err != nil || r.URL.Path != "/v1/traces" || proto.Unmarshal(body, data) != nil {
		http.Error(w, "not OTLP", http.StatusBadRequest)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.leaked = c.leaked || bytes.Contains(body, []byte(password))
	if c.traces == nil {
		c.traces = map[string]map[string]span{}
	}
	for _, resource := range data.GetResourceSpans() {
		var service string
		for _, attribute := range resource.GetResource().GetAttributes() {
			if attribute.GetKey() == "service.name" {
				service = attribute.GetValue().GetStringValue()
			}
		}
		for _, scope := range resource.GetScopeSpans() {
			for _, s := range scope.GetSpans() {
				id, name := hex.EncodeToString(s.GetTraceId()), service+":"+s.GetName()
				if s.GetStatus().GetCode() == tracev1.Status_STATUS_CODE_ERROR {
					name += "!"
				}
				if c.traces[id] == nil {
					c.traces[id] = map[string]span{}
				}
				c.traces[id][string(s.GetSpanId())] = span{name, string(s.GetParentSpanId())}
			}
		}
	}
}

// lineages returns, for each span of a trace, the names from the root down to it.
// A failed span has "!" after its name, and a missing one is "?".
func (c *collector) lineages(traceID string) (lines []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	trace := c.traces[traceID]
	for _, s := range trace {
		line := s.name
		for s.parent != "" {
			var ok bool
			if s, ok = trace[s.parent]; !ok {
				s.name = "?"
			}
			line = s.name + " > " + line
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return lines
}

// want waits until a trace has a span for each pattern of a whole lineage.
func (c *collector) want(t *testing.T, traceID string, patterns ...string) {
	t.Helper()
	fleettest.Eventually(t, func() error {
		lines := c.lineages(traceID)
		for _, pattern := range patterns {
			if !slices.ContainsFunc(lines, regexp.MustCompile("^"+pattern+"$").MatchString) {
				return fmt.Errorf("no span %s among:\n%s", pattern, strings.Join(slices.Compact(lines), "\n"))
			}
		}
		return nil
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.leaked {
		t.Error("a span holds the password")
	}
}

// traced runs a command with --trace, and returns the ID that it printed.
func traced(t *testing.T, tool fleettest.Tool, status int, args ...string) string {
	t.Helper()
	out, _ := tool.WithEnv("OTEL_EXPORTER_OTLP_ENDPOINT="+collectorURL).With("--trace").Run(t.Context(), args...)
	id := regexp.MustCompile(`(?m)^Trace ID: ([0-9a-f]{32})$`).FindStringSubmatch(out.Stderr)
	if out.Status != status || id == nil {
		t.Fatalf("%s: want status %d and a trace ID, got %d:\n%s%s", args, status, out.Status, out.Stdout, out.Stderr)
	}
	return id[1]
}
