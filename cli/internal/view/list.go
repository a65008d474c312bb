package view

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/flotilla-sh/flotilla/internal/helmrecord"
	"github.com/flotilla-sh/flotilla/internal/present"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// ListOptions are the flags of "list" that shape its output.
type ListOptions struct {
	Short      bool
	NoHeaders  bool
	TimeFormat string
	// Spread is nil for a list of one cluster.
	Spread *present.Spread
}

type listed struct {
	Name       string `json:"name"`
	Namespace  string `json:"namespace"`
	Revision   string `json:"revision"`
	Updated    string `json:"updated"`
	Status     string `json:"status"`
	Chart      string `json:"chart"`
	AppVersion string `json:"app_version"`
	Cluster    string `json:"cluster"`
	standing
	condition
}

// Releases prints what "helm list" does. What Flotilla adds comes last, so
// that the other columns keep their numbers.
func (p *Printer) Releases(revisions []*flotillav1.Revision, options ListOptions) error {
	if options.Short {
		names := each(revisions, func(r *flotillav1.Revision) string { return r.GetRelease().GetName() })
		return p.print(names, func(w *page) {
			for _, name := range names {
				w.line("%s", name)
			}
		})
	}
	releases := each(revisions, func(r *flotillav1.Revision) listed {
		updated := "-"
		if t := p.time(r.GetLastDeployed()); !t.IsZero() {
			updated = t.Format(cmp.Or(options.TimeFormat, "2006-01-02 15:04:05.999999999 -0700 MST"))
		}
		return listed{
			Name:       r.GetRelease().GetName(),
			Namespace:  r.GetRelease().GetNamespace(),
			Revision:   number(r.GetNumber()),
			Updated:    updated,
			Status:     helmrecord.StatusName(r.GetStatus()),
			Chart:      chartName(r),
			AppVersion: r.GetChart().GetAppVersion(),
			Cluster:    r.GetRelease().GetCluster(),
			standing:   p.standing(options.Spread, r),
			condition:  p.condition(r),
		}
	})
	return p.print(releases, func(w *page) {
		header := []string{"NAME", "NAMESPACE", "REVISION", "UPDATED", "STATUS", "CHART", "APP VERSION", "CLUSTER"}
		if options.Spread != nil {
			header = append(header, "SKEW", "CLUSTER STATE")
		}
		if slices.ContainsFunc(releases, func(r listed) bool { return r.condition != condition{} }) {
			header = append(header, "NOTE")
		}
		p.table(w, !options.NoHeaders, header, each(releases, func(r listed) []string {
			row := []string{r.Name, r.Namespace, r.Revision, r.Updated, r.Status, r.Chart, r.AppVersion, r.Cluster}
			if options.Spread != nil {
				row = append(row, r.skewCell(), p.stateCell(r.standing))
			}
			return append(row, p.conditionCell(r.condition))[:len(header)]
		}))
	})
}

type historic struct {
	Revision         int32     `json:"revision"`
	Updated          time.Time `json:"updated,omitzero"`
	Status           string    `json:"status"`
	Chart            string    `json:"chart"`
	AppVersion       string    `json:"app_version"`
	RollbackRevision int32     `json:"rollback_revision,omitempty"`
	Description      string    `json:"description"`
	Cluster          string    `json:"cluster"`
	Operation        string    `json:"operation,omitempty"`
}

// History prints what "helm history" does.
func (p *Printer) History(revisions []*flotillav1.Revision, showRollback bool) error {
	history := each(revisions, func(r *flotillav1.Revision) historic {
		return historic{
			Revision:         r.GetNumber(),
			Updated:          p.time(r.GetLastDeployed()),
			Status:           helmrecord.StatusName(r.GetStatus()),
			Chart:            chartName(r),
			AppVersion:       r.GetChart().GetAppVersion(),
			RollbackRevision: r.GetRollbackRevision(),
			Description:      r.GetDescription(),
			Cluster:          r.GetRelease().GetCluster(),
			Operation:        r.GetOperationId(),
		}
	})
	shown := func(row ...string) []string {
		if showRollback {
			return row
		}
		return slices.Delete(row, 5, 6)
	}
	return p.print(history, func(w *page) {
		header := shown("REVISION", "UPDATED", "STATUS", "CHART", "APP VERSION", "ROLLBACK", "DESCRIPTION")
		p.table(w, true, header, each(history, func(r historic) []string {
			return shown(number(r.Revision), r.Updated.Format(time.ANSIC), r.Status, r.Chart, r.AppVersion, number(r.RollbackRevision), r.Description)
		}))
	})
}

func chartName(r *flotillav1.Revision) string {
	return r.GetChart().GetName() + "-" + r.GetChart().GetVersion()
}

// number formats a revision's number, and gives "" for none.
func number(revision int32) string {
	if revision == 0 {
		return ""
	}
	return strconv.Itoa(int(revision))
}
