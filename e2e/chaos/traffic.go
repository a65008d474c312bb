package chaos

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"path"
	"regexp"
	"strings"
	"sync/atomic"
)

var (
	// A release's namespace is in the path of its objects and in the name of its
	// journal, which a create has only in its body.
	releaseNamespace = regexp.MustCompile(`rig-\d+-\d`)
	journalName      = regexp.MustCompile(`flotilla\.journal\.rig-\d+-\d`)
	objectPath       = regexp.MustCompile(`/namespaces/rig-\d+-\d/(.*)`)
	// Revisions and stamps differ from round to round.
	numbers = regexp.MustCompile(`\d[\d.]*`)
)

// apiTraffic is the transport of the gateway between an agent and its API server.
type apiTraffic struct {
	checkpoints *checkpoints
	upstream    http.RoundTripper
	// refusal, if set, answers every request.
	refusal atomic.Pointer[http.Response]
}

func (t *apiTraffic) RoundTrip(request *http.Request) (*http.Response, error) {
	if refusal := t.refusal.Load(); refusal != nil {
		return &http.Response{StatusCode: refusal.StatusCode, Header: refusal.Header.Clone(), Body: http.NoBody}, nil
	}
	return pass(request, t.upstream, func(body []byte) *checkpoint {
		namespace, name := classify(request, body)
		return t.checkpoints.of(namespace).reach(toAPI, name)
	})
}

// classify names the step that a request is, and its release's namespace. Every
// write is a step, and so is a look at the journal.
func classify(request *http.Request, body []byte) (namespace, name string) {
	url, reads := request.URL, request.Method == http.MethodGet
	if journal := journalName.FindString(url.Path + string(body)); journal != "" {
		if reads {
			return releaseNamespace.FindString(journal), readJournal
		}
		return releaseNamespace.FindString(journal), "write journal"
	}
	object := objectPath.FindStringSubmatch(url.Path)
	if reads || object == nil {
		return "", ""
	}
	name = request.Method + " " + numbers.ReplaceAllString(object[1], "N")
	if url.Query().Has("dryRun") {
		name = "dry-run " + name
	}
	return releaseNamespace.FindString(url.Path), name
}

const readJournal = "read journal"

// cliTraffic is the transport of the gateway between one release's CLI and the server.
type cliTraffic struct {
	checkpoints *checkpoints
	upstream    http.RoundTripper
	namespace   string
}

func (t cliTraffic) RoundTrip(request *http.Request) (*http.Response, error) {
	return pass(request, t.upstream, func([]byte) *checkpoint {
		return t.checkpoints.of(t.namespace).reach(toServer, "call "+path.Base(request.URL.Path))
	})
}

// pass sends a request upstream, by way of the checkpoint that holds it, if any.
func pass(request *http.Request, upstream http.RoundTripper, reach func(body []byte) *checkpoint) (*http.Response, error) {
	var body []byte
	if request.Body != nil {
		var err error
		if body, err = io.ReadAll(request.Body); err != nil {
			return nil, err
		}
	}
	send := func(ctx context.Context) (*http.Response, error) {
		clone := request.Clone(ctx)
		if request.Body != nil {
			clone.Body = io.NopCloser(bytes.NewReader(body))
		}
		return upstream.RoundTrip(clone)
	}
	ctx := request.Context()
	held := reach(body)
	if held == nil {
		return send(ctx)
	}
	defer close(held.left)
	if held.answered {
		response, err := send(ctx)
		held.wait(ctx)
		return response, err
	}

	// The verdict may come long after the sender has gone.
	lasting := context.WithoutCancel(ctx)
	held.wait(lasting)
	switch {
	case held.verdict == deliverLate:
		ctx = lasting
	case held.verdict == drop, ctx.Err() != nil:
		return nil, http.ErrAbortHandler
	case held.verdict == deliverTwice:
		if first, err := send(ctx); err == nil {
			_ = first.Body.Close()
		}
	}
	return send(ctx)
}

// createdHook returns the hook that a step creates, if any.
func (s step) createdHook() string {
	if strings.HasPrefix(s.name, http.MethodPatch) && strings.HasSuffix(s.name, "-hook") {
		return path.Base(s.name)
	}
	return ""
}

func (s step) writes() bool {
	return s.place == toAPI && s.name != readJournal && !strings.HasPrefix(s.name, "dry-run ")
}
