package observe_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

const webhookSecret = "a-secret-for-signing"

// receiver takes the webhooks that are rightly signed.
type receiver struct {
	down atomic.Bool

	mu     sync.Mutex
	taken  []webhook
	leaked bool
}

type webhook struct {
	ID, Type string
	Version  int
	Data     struct{ Cluster, Namespace, Rollout, Verb, State, Reason string }
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	mac := hmac.New(sha256.New, []byte(webhookSecret))
	fmt.Fprintf(mac, "%s.%s.%s", request.Header.Get("Webhook-Id"), request.Header.Get("Webhook-Timestamp"), body)
	signed := request.Header.Get("Webhook-Signature") == "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil))
	var hook webhook
	if r.down.Load() || !signed || json.Unmarshal(body, &hook) != nil || hook.Version != 1 {
		w.WriteHeader(http.StatusInternalServerError)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.leaked = r.leaked || strings.Contains(string(body), password)
	if !slices.ContainsFunc(r.taken, func(earlier webhook) bool { return earlier.ID == hook.ID }) {
		r.taken = append(r.taken, hook)
	}
}

// about returns the webhooks about a namespace, a rollout or a cluster as such,
// as "TYPE VERB STATE REASON".
func (r *receiver) about(subject string) (lines []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, hook := range r.taken {
		if d := hook.Data; d.Namespace == subject || d.Rollout == subject || d.Namespace == "" && d.Cluster == subject {
			lines = append(lines, strings.Join(strings.Fields(hook.Type+" "+d.Verb+" "+d.State+" "+d.Reason), " "))
		}
	}
	return lines
}

// want waits until just these have arrived about a subject, in any order.
func (r *receiver) want(t *testing.T, subject string, want ...string) {
	t.Helper()
	eventuallyJust(t, want, func() []string { return r.about(subject) })
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.leaked {
		t.Error("a webhook holds the password")
	}
}

func eventuallyJust(t *testing.T, want []string, read func() []string) {
	t.Helper()
	fleettest.Eventually(t, func() error {
		if got := read(); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return nil
	})
}
