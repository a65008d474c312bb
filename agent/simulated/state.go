package simulated

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
)

// state is the fleet's own account of what the server has done to it.
type state struct {
	// Attended counts the agents with a session in which both kinds of marks are watched.
	Attended int
	Commands int
	// Holding counts the releases with an object that has the request's text,
	// and with Helm's record of their revision.
	Holding int
}

// ServeHTTP answers with the fleet's state as JSON, given the parameter "text".
func (f *Fleet) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	var s state
	text := []byte(request.FormValue("text"))
	holds := func(item *modulev1.Item) bool { return bytes.Contains(f.contents.data(item.GetDigest()), text) }
	for i, c := range f.clusters {
		c.mu.Lock()
		if s.Commands += c.commands; f.agents[i].Connected() && len(c.watches) >= 2 {
			s.Attended++
		}
		if len(text) > 0 {
			for _, r := range c.releases {
				if r.newest().GetRevision() == r.revision && slices.ContainsFunc(r.result.GetInventory().GetItems(), holds) {
					s.Holding++
				}
			}
		}
		c.mu.Unlock()
	}
	_ = json.NewEncoder(w).Encode(s) // The caller notices a broken connection.
}
