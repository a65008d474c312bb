package web

import (
	"bytes"
	"cmp"
	"embed"
	"html/template"
	"io"
	"io/fs"
	"net/http"
	"path"
	"strings"

	"github.com/flotilla-sh/flotilla/internal/present"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

//go:embed templates
var templates embed.FS

// parsePages gives each page its own copy of the shared parts.
func parsePages(edition string) (map[string]*template.Template, error) {
	names, err := fs.Glob(templates, "templates/*.page.html")
	if err != nil {
		return nil, err
	}
	pages := map[string]*template.Template{}
	for _, name := range names {
		parsed, err := template.New("").Funcs(functions()).Funcs(template.FuncMap{"edition": func() string { return edition }}).ParseFS(templates, "templates/*.part.html", name)
		if err != nil {
			return nil, err
		}
		pages[strings.TrimSuffix(strings.TrimPrefix(name, "templates/"), ".page.html")] = parsed
	}
	return pages, nil
}

// view is the dot of a template.
type view struct {
	page
	*visit
}

func (s *site) render(v *visit, p page) {
	if p.redirect != "" {
		http.Redirect(v.w, v.r, p.redirect, http.StatusSeeOther)
		return
	}
	var text bytes.Buffer
	if err := s.pages[p.template].ExecuteTemplate(&text, "layout", view{p, v}); err != nil {
		s.Log.Error("a page can't be shown", "page", p.template, "error", err)
		http.Error(v.w, "The page can't be shown. The server's log says why.", http.StatusInternalServerError)
		return
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(cmp.Or(p.status, http.StatusOK))
	// Names and messages must not reorder or hide the text around them.
	_, _ = io.WriteString(v.w, present.Clean(text.String()))
}

// fault is an error as a page, or a part of one, shows it.
type fault struct {
	Title, Message string
	// Back is the page whose action failed.
	Back   string
	status int
}

// faultOf returns nil for no error.
func faultOf(err error) *fault {
	if err == nil {
		return nil
	}
	f := &fault{Title: "Something went wrong", Message: err.Error(), status: http.StatusInternalServerError}
	switch problem.ReasonOf(err) {
	case problem.Unauthenticated:
		f.Title, f.status = "Not signed in", http.StatusUnauthorized
	case problem.PermissionDenied:
		f.Title, f.status = "Not allowed", http.StatusForbidden
	case problem.NotFound, problem.ClusterNotFound, problem.ReleaseNotFound:
		f.Title, f.status = "Not found", http.StatusNotFound
	case problem.Limit:
		f.Title, f.status = "Over a limit", http.StatusTooManyRequests
	case problem.Invalid:
		f.Title, f.status = "That is not valid", http.StatusBadRequest
	case problem.Conflict, problem.Stale, problem.Suspended:
		f.Title, f.status = "Nothing was changed", http.StatusConflict
	case problem.Unavailable, problem.ClusterOffline, problem.Storage:
		f.Title, f.status = "Not available now", http.StatusServiceUnavailable
	default:
	}
	return f
}

func (s *site) failed(v *visit, err error) page {
	f := faultOf(err)
	if f.status == http.StatusUnauthorized {
		return s.signInAgain(v, f)
	}
	if f.status == http.StatusInternalServerError && v.r.Context().Err() == nil {
		s.Log.Warn("a request failed", "route", v.r.Pattern, "reason", problem.ReasonOf(err).String())
	}
	if v.r.Method == http.MethodPost && v.Me != nil {
		f.Back = local(path.Dir(v.r.URL.EscapedPath()))
	}
	return page{template: "fault", status: f.status, Title: f.Title, Data: f}
}
