package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/flotilla-sh/flotilla/internal/present"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

type auditEntry struct {
	Time       time.Time         `json:"time"`
	User       string            `json:"user"`
	Credential string            `json:"credential,omitempty"`
	Source     string            `json:"source,omitempty"`
	Action     string            `json:"action"`
	Cluster    string            `json:"cluster,omitempty"`
	Namespace  string            `json:"namespace,omitempty"`
	Release    string            `json:"release,omitempty"`
	Outcome    string            `json:"outcome"`
	Reason     string            `json:"reason,omitempty"`
	Message    string            `json:"message,omitempty"`
	Details    map[string]string `json:"details,omitempty"`
	Count      int64             `json:"count"`
	LastTime   time.Time         `json:"lastTime,omitzero"`
}

func (p *Printer) auditEntry(e *flotillav1.AuditEntry) auditEntry {
	entry := auditEntry{
		Time: p.time(e.GetTime()), User: e.GetUser(), Credential: e.GetCredential(), Source: e.GetSource(), Action: e.GetAction(),
		Cluster: e.GetCluster(), Namespace: e.GetNamespace(), Release: e.GetRelease(), Outcome: present.Word(e.GetOutcome()),
		Message: e.GetProblem().GetMessage(), Details: e.GetDetails(), Count: e.GetCount(), LastTime: p.time(e.GetLastTime()),
	}
	if fault := e.GetProblem(); fault != nil {
		entry.Reason = present.State(fault.GetReason())
	}
	return entry
}

// remarks begins with the cause, as details can be long. It leaves digests to the JSON.
func (e auditEntry) remarks() string {
	var parts []string
	if e.Count > 1 {
		parts = append(parts, fmt.Sprintf("(%d times, until %s)", e.Count, e.LastTime.Format(time.TimeOnly)))
	}
	for _, key := range slices.Sorted(maps.Keys(e.Details)) {
		if !strings.HasSuffix(key, "digest") {
			parts = append(parts, key+"="+e.Details[key])
		}
	}
	details, cause := strings.Join(parts, " "), cmp.Or(e.Message, e.Reason)
	if details == "" || cause == "" {
		return details + cause
	}
	return cause + "; " + details
}

// AuditEntries prints entries of the audit log.
func (p *Printer) AuditEntries(entries []*flotillav1.AuditEntry) error {
	shown := each(entries, p.auditEntry)
	return p.print(shown, func(w *page) {
		rows := each(shown, func(e auditEntry) []string {
			return []string{e.Time.Format(time.DateTime), cmp.Or(e.User, "(unknown)"), e.Action, e.Cluster, e.Namespace, e.Release, e.Outcome, e.remarks()}
		})
		p.table(w, true, []string{"TIME", "USER", "ACTION", "CLUSTER", "NAMESPACE", "RELEASE", "RESULT", "DETAILS"}, rows)
	})
}
