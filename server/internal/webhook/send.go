package webhook

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/flotilla-sh/flotilla/internal/version"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
)

const (
	sendTimeout       = 10 * time.Second
	longestRetryAfter = time.Hour
)

// sender posts to one address, signing as Standard Webhooks specifies.
type sender struct {
	address string
	keys    [][]byte
	client  *http.Client
}

// answer is how a delivery went.
type answer struct {
	err error
	// down is set if the fault is not with this one message.
	down       bool
	retryAfter time.Duration
}

func newSender(address string, keys [][]byte) sender {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: atOnce, IdleConnTimeout: time.Minute}
	return sender{address: address, keys: keys, client: &http.Client{
		Transport: transport, Timeout: sendTimeout,
		// Only the operator chooses where the server connects to.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (s sender) send(ctx context.Context, n *storev1.Notification) answer {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.address, bytes.NewReader(n.GetBody()))
	if err != nil {
		return unreachable(err)
	}
	now := strconv.FormatInt(time.Now().Unix(), 10)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "flotilla-server/"+version.String())
	request.Header.Set("Webhook-Id", n.GetId())
	request.Header.Set("Webhook-Timestamp", now)
	request.Header.Set("Webhook-Signature", s.sign(n.GetId(), now, n.GetBody()))
	response, err := s.client.Do(request)
	if err != nil {
		return unreachable(err)
	}
	defer response.Body.Close()
	// Reading a short answer to its end lets the connection be used again.
	_, _ = io.CopyN(io.Discard, response.Body, 4096)
	code := response.StatusCode
	if code/100 == 2 {
		return answer{}
	}
	return answer{
		err:        fmt.Errorf("the receiver answered %d %s", code, http.StatusText(code)),
		down:       code >= http.StatusBadGateway || code == http.StatusTooManyRequests,
		retryAfter: retryAfter(response.Header.Get("Retry-After"), time.Now()),
	}
}

// unreachable leaves the address out of the error.
func unreachable(err error) answer {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	return answer{err: err, down: true}
}

// sign signs with every key, so that a receiver can change over at its own time.
func (s sender) sign(id, timestamp string, body []byte) string {
	var signatures []string
	for _, key := range s.keys {
		mac := hmac.New(sha256.New, key)
		fmt.Fprintf(mac, "%s.%s.%s", id, timestamp, body)
		signatures = append(signatures, "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	}
	return strings.Join(signatures, " ")
}

func retryAfter(header string, now time.Time) (pause time.Duration) {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		pause = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(header); err == nil {
		pause = at.Sub(now)
	}
	return min(max(pause, 0), longestRetryAfter)
}
