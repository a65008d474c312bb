package web

import (
	"context"
	"crypto/sha256"
	"slices"
	"sync"
	"time"

	"github.com/flotilla-sh/flotilla/internal/present"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

const (
	// healthReads and healthPatience bound what one refresh of a page asks of its clusters.
	healthReads    = 120
	healthPatience = 5 * time.Second
	// A release is asked about again after healthRest, or sooner if it was not ready.
	healthRest, unreadyRest = time.Minute, 8 * time.Second
	// healthLife is how long an answer is shown.
	healthLife  = 5 * time.Minute
	keptHealths = 20_000
)

// health is how a release's live objects were. The zero value has not been read.
type health struct {
	// Word is "ready", "not ready", "unhealthy" or "unchecked".
	Word string
	Read time.Time
}

// healthKey keeps visitors apart: rights choose the objects, and an agent may read them as the visitor.
type healthKey struct {
	visitor  [sha256.Size]byte
	release  string
	revision int32
}

func (v *visit) healthKey(r *flotillav1.Revision) healthKey {
	return healthKey{v.visitor, releaseLink(r.GetRelease()), r.GetNumber()}
}

// healthOf takes nil for a status that could not be had.
func healthOf(status *flotillav1.GetReleaseStatusResponse) health {
	unchecked, unready, broken := status == nil || status.GetUnobservedBecause() != "", false, false
	for _, o := range status.GetObjects() {
		state := present.State(o.GetHealth())
		switch {
		case o.GetRelated():
			// An evicted Pod stays beside a sound workload, so a Pod only says how bad an unready one is.
			broken = broken || state == "failed"
		case state == "missing" && o.GetRef().GetKind() == "Job":
			// Kubernetes removes a finished one that has a TTL.
		case state == "unknown":
			unchecked = true
		case state != "ready":
			unready, broken = true, broken || state == "failed" || state == "missing"
		}
	}
	h := health{Word: "ready", Read: time.Now()}
	switch {
	case unready && broken:
		h.Word = "unhealthy"
	case unready:
		h.Word = "not ready"
	case unchecked:
		h.Word = "unchecked"
	}
	return h
}

func (h health) ailing() bool { return h.Word == "unhealthy" || h.Word == "not ready" }

func (h health) due() bool {
	return time.Since(h.Read) > healthRest || h.ailing() && time.Since(h.Read) > unreadyRest
}

// knownHealth returns the last answer, unless that is too old to show.
func (s *site) knownHealth(v *visit, r *flotillav1.Revision) health {
	if h, _ := s.healths.Get(v.healthKey(r)); time.Since(h.Read) < healthLife {
		return h
	}
	return health{}
}

// checkup has the health of a page's deployed releases.
type checkup struct {
	Of map[*flotillav1.Revision]health
	// Waiting counts those of online clusters that have not been asked about yet.
	Waiting int
}

// checkUp takes the releases of each cluster. Only a refresh asks the clusters, so
// that nobody waits for one: each about a release at a time, the longest unchecked first.
func (s *site) checkUp(v *visit, clusters []*flotillav1.Cluster, releases [][]*flotillav1.Revision) checkup {
	ctx, cancel := context.WithTimeout(v.ctx, healthPatience)
	defer cancel()
	known := func(r *flotillav1.Revision) health { return s.knownHealth(v, r) }
	var watched []*flotillav1.Revision
	var reading sync.WaitGroup
	for i, c := range clusters {
		deployed := slices.DeleteFunc(slices.Clone(releases[i]), func(r *flotillav1.Revision) bool { return !isOnline(c) || !isDeployed(r) })
		watched = append(watched, deployed...)
		due := slices.DeleteFunc(deployed, func(r *flotillav1.Revision) bool { return !v.refreshing() || !known(r).due() })
		slices.SortStableFunc(due, func(a, b *flotillav1.Revision) int { return known(a).Read.Compare(known(b).Read) })
		reading.Go(func() { s.readHealth(ctx, v, due[:min(len(due), healthReads/len(clusters))]) })
	}
	reading.Wait()
	result := checkup{Of: map[*flotillav1.Revision]health{}}
	for _, r := range watched {
		if result.Of[r] = known(r); result.Of[r].Word == "" {
			result.Waiting++
		}
	}
	return result
}

func (s *site) readHealth(ctx context.Context, v *visit, releases []*flotillav1.Revision) {
	for i, r := range releases {
		status, err := s.API.Releases().GetReleaseStatus(ctx, &flotillav1.GetReleaseStatusRequest{Release: r.GetRelease(), Revision: r.GetNumber()})
		// One that had only the rest of the time is first at the next refresh.
		if err != nil && ctx.Err() != nil && (i > 0 || v.ctx.Err() != nil) {
			return
		}
		s.healths.Add(v.healthKey(r), healthOf(status))
	}
}

// Count returns how many releases have a word.
func (c checkup) Count(word string) (n int) {
	for _, h := range c.Of {
		if h.Word == word {
			n++
		}
	}
	return n
}

// refresh has a first view fetched again at once, if that will tell more.
func (c checkup) refresh(v *visit, usual time.Duration) time.Duration {
	for _, h := range c.Of {
		if h.due() && !v.refreshing() {
			return time.Millisecond
		}
	}
	return usual
}

func isDeployed(r *flotillav1.Revision) bool {
	return r.GetStatus() == flotillav1.Status_STATUS_DEPLOYED
}
