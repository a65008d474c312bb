package view

import flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"

// Hold is what suspending or resuming came to for one release.
type Hold struct {
	Release *flotillav1.ReleaseRef
	// Suspension is the one that holds or, after resuming, that has ended.
	Suspension *flotillav1.Suspension
	Resumed    bool
}

// Holds prints the outcome of "suspend" or "resume".
func (p *Printer) Holds(holds []Hold) error {
	type held struct {
		releaseRef
		Suspended *suspension `json:"suspended,omitempty"`
	}
	return p.print(each(holds, func(h Hold) held {
		if h.Resumed {
			h.Suspension = nil
		}
		return held{releaseRefOf(h.Release), p.suspension(h.Suspension)}
	}), func(w *page) {
		for _, h := range holds {
			outcome := "resumed"
			if h.Suspension == nil {
				outcome = "was not suspended"
			} else if !h.Resumed {
				outcome = "suspended " + p.suspensionText(p.suspension(h.Suspension))
			}
			w.line("%s: release %q %s", h.Release.GetCluster(), h.Release.GetName(), outcome)
		}
	})
}
