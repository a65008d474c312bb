package web

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"iter"
	"maps"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// patience bounds the calls of one request. Applying a plan asks every cluster.
const patience = 5 * time.Minute

// visit is one request. Its exported methods are for templates.
type visit struct {
	w http.ResponseWriter
	r *http.Request
	// ctx carries the visitor's credential, once there is one.
	ctx context.Context
	// Me is nil before signing in.
	Me *flotillav1.WhoAmIResponse
	// visitor is a digest of Me.
	visitor [sha256.Size]byte
}

type handler func(*visit) (page, error)

// page is a template with its data, or else a redirect.
type page struct {
	template, redirect string
	// status is 200 unless it is set.
	status int

	Title, Section string
	// Refresh is the pause before the page's live parts are fetched again; 0 for never.
	Refresh time.Duration
	Data    any
}

func (s *site) serve(h handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), patience)
		defer cancel()
		v := &visit{w: w, r: r, ctx: ctx}
		var p page
		err := s.Admit(v.certificates())
		if err == nil {
			p, err = h(v)
		}
		if err != nil {
			p = s.failed(v, err)
		}
		s.render(v, p)
	})
}

func (v *visit) certificates() []*x509.Certificate { return v.r.TLS.PeerCertificates }

func (v *visit) source() string {
	host, _, _ := net.SplitHostPort(v.r.RemoteAddr)
	return host
}

// refreshing reports whether the page's script asks, and so nobody is waiting.
func (v *visit) refreshing() bool { return v.r.Header.Get("Flotilla-Refresh") != "" }

// Query returns a parameter of the page's address.
func (v *visit) Query(name string) string { return strings.TrimSpace(v.r.URL.Query().Get(name)) }

// Filtered reports whether the address has any parameter.
func (v *visit) Filtered() bool { return v.With("page", "") != v.r.URL.EscapedPath() }

// With returns the page's address with one parameter changed, and so from its first page on.
func (v *visit) With(name, value string) string {
	query := v.r.URL.Query()
	query.Del("page")
	query.Set(name, value)
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	return strings.TrimSuffix(v.r.URL.EscapedPath()+"?"+query.Encode(), "?")
}

// Has reports whether the visitor has a role anywhere. It only spares offering
// what is sure to be refused.
func (v *visit) Has(role string) bool {
	least := flotillav1.Role(flotillav1.Role_value["ROLE_"+strings.ToUpper(role)])
	return slices.ContainsFunc(v.Me.GetGrants(), func(g *flotillav1.Grant) bool { return g.GetRole() >= least })
}

// pager is a place in a list that is known whole.
type pager struct {
	First, Last, Total int
	Previous, Next     string
}

// onward is a place in a list that a service pages, newest first.
type onward struct{ Newest, Older string }

// Onward takes the token of the next page.
func (v *visit) Onward(token string) (o onward) {
	if v.Query("page") != "" {
		o.Newest = v.With("page", "")
	}
	if token != "" {
		o.Older = v.With("page", token)
	}
	return o
}

// paged returns the part of a list that the address asks for.
func paged[T any](v *visit, all []T, size int) ([]T, pager) {
	number, _ := strconv.Atoi(v.Query("page"))
	number = max(1, min(number, (len(all)+size-1)/size))
	p := pager{First: (number-1)*size + 1, Last: min(number*size, len(all)), Total: len(all)}
	if number > 1 {
		p.Previous = v.With("page", strconv.Itoa(number-1))
	}
	if p.Last < p.Total {
		p.Next = v.With("page", strconv.Itoa(number+1))
	}
	return all[p.First-1 : p.Last], p
}

// matches is the search of every list: any case, anywhere.
func matches(text, search string) bool {
	return strings.Contains(strings.ToLower(text), strings.ToLower(search))
}

func collect[T any](items iter.Seq2[T, error]) (all []T, _ error) {
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, nil
}
