package objects

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/flotilla-sh/flotilla/internal/clock"
)

const (
	attempts = 4
	// firstPause triples, so an outage is reported after about two seconds.
	firstPause = 100 * time.Millisecond
)

// An answer is a service's refusal. The zero value means that none came.
type answer struct {
	status int
	// noContainer tells one 404 from the other, where the provider does.
	noContainer bool
	// words are the service's own, if the library's error buries them.
	words string
}

// noObject is strict, as the store takes missing content for damage: a refused
// credential or an unknown host must not pass for it.
func (a answer) noObject() bool { return a.status == http.StatusNotFound && !a.noContainer }

func (a answer) final() bool {
	const swiftRateLimit = 498
	switch a.status {
	case http.StatusRequestTimeout, http.StatusTooManyRequests, swiftRateLimit:
		return false
	}
	return a.status >= 300 && a.status < 500
}

// call repeats a request that may yet succeed. All of them are safe to repeat, as
// a key is only ever put with the same data.
func (b *Bucket) call(parent context.Context, timeout time.Duration, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(parent, timeout)
	defer cancel()
	err := request(ctx)
	for attempt, pause := 1, firstPause; attempt < attempts; attempt, pause = attempt+1, pause*3 {
		if err == nil || b.backend.answer(err).final() || !clock.Sleep(ctx, pause+rand.N(pause)) {
			break
		}
		err = request(ctx)
	}
	switch {
	case err == nil:
		return nil
	case parent.Err() != nil:
		return parent.Err()
	case ctx.Err() != nil:
		return fmt.Errorf("%s: it is unavailable (no answer within %s)", b.config, timeout)
	}
	return b.explain(err)
}

// signature is the secret part of a URL that has an Azure SAS token.
var signature = regexp.MustCompile(`(?i)\bsig=[^&\s"]+`)

// explain doesn't wrap err, whose text may hold a secret.
func (b *Bucket) explain(err error) error {
	answer := b.backend.answer(err)
	cause := err.Error()
	if request, ok := errors.AsType[*url.Error](err); ok {
		cause = request.Err.Error()
	}
	if answer.words != "" {
		cause = fmt.Sprintf("HTTP %d, %s", answer.status, answer.words)
	}
	for _, secret := range b.config.secrets() {
		cause = strings.ReplaceAll(cause, secret, "***")
	}
	cause = strings.Join(strings.Fields(signature.ReplaceAllString(cause, "sig=***")), " ")

	verdict := "it is unavailable"
	switch {
	case answer.status == http.StatusUnauthorized, answer.status == http.StatusForbidden:
		verdict = "the credential is wrong, or may not list, read, write and delete there"
	case answer.status == http.StatusNotFound:
		verdict = "the container does not exist; create it, or correct " + b.config.flag("blob-container")
	case answer.final():
		verdict = "it refuses the request; check the endpoint, the region and the credential"
	}
	return errors.New(b.config.String() + ": " + verdict + " (" + cause + ")")
}
