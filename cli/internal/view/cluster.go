package view

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/flotilla-sh/flotilla/internal/present"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

type cluster struct {
	Name   string     `json:"name"`
	State  string     `json:"state"`
	Labels labels.Set `json:"labels"`
	// LastSeen is null for a cluster whose agent has never connected.
	LastSeen          *time.Time  `json:"lastSeen"`
	Created           time.Time   `json:"created,omitzero"`
	Transport         string      `json:"transport,omitempty"`
	AgentVersion      string      `json:"agentVersion,omitempty"`
	KubernetesVersion string      `json:"kubernetesVersion,omitempty"`
	Scope             *agentScope `json:"scope,omitempty"`
	Refusal           string      `json:"refusal,omitempty"`
	Replica           string      `json:"replica,omitempty"`
}

func (p *Printer) cluster(c *flotillav1.Cluster) cluster {
	shown := cluster{
		Name:              c.GetName(),
		State:             present.Word(c.GetState()),
		Labels:            labels.Set{},
		Created:           p.time(c.GetCreated()),
		Transport:         present.Word(c.GetTransport()),
		AgentVersion:      c.GetAgentVersion(),
		KubernetesVersion: c.GetKubernetesVersion(),
		Scope:             scopeOf(c),
		Refusal:           c.GetRefusal(),
		Replica:           c.GetReplica(),
	}
	maps.Copy(shown.Labels, c.GetLabels())
	if c.GetLastSeen() != nil {
		shown.LastSeen = new(p.time(c.GetLastSeen()))
	}
	return shown
}

// Clusters prints a list of clusters.
func (p *Printer) Clusters(clusters []*flotillav1.Cluster) error {
	return p.print(each(clusters, p.cluster), func(w *page) {
		header := []string{"NAME", "STATE", "LAST SEEN", "TRANSPORT", "KUBERNETES", "AGENT", "LABELS"}
		if slices.ContainsFunc(clusters, func(c *flotillav1.Cluster) bool { return c.GetScope() != nil }) {
			header = append(header, "SCOPE")
		}
		p.table(w, true, header, each(clusters, func(c *flotillav1.Cluster) []string {
			return []string{
				c.GetName(), present.Word(c.GetState()), p.ago(p.time(c.GetLastSeen())), orDash(present.Word(c.GetTransport())),
				orDash(c.GetKubernetesVersion()), orDash(c.GetAgentVersion()), orDash(labels.Set(c.GetLabels()).String()), orDash(scopeOf(c).String()),
			}[:len(header)]
		}))
		for _, c := range clusters {
			if c.GetRefusal() != "" {
				w.line("%s is refused: %s", c.GetName(), oneLine(c.GetRefusal()))
			}
		}
	})
}

// Cluster prints one cluster.
func (p *Printer) Cluster(c *flotillav1.Cluster) error {
	shown := p.cluster(c)
	return p.print(shown, func(w *page) {
		w.line("NAME: %s", shown.Name)
		p.field(w, "STATE", shown.State, styleOf(shown.State))
		w.line("LAST SEEN: %s", p.moment(p.time(c.GetLastSeen())))
		w.line("CREATED: %s", p.moment(shown.Created))
		w.line("TRANSPORT: %s", orDash(shown.Transport))
		w.line("KUBERNETES: %s", orDash(oneLine(shown.KubernetesVersion)))
		w.line("AGENT: %s", orDash(oneLine(shown.AgentVersion)))
		w.line("LABELS: %s", orDash(shown.Labels.String()))
		if shown.Refusal != "" {
			w.line("REFUSED: %s", oneLine(shown.Refusal))
		}
		if shown.Replica != "" {
			w.line("REPLICA: %s", oneLine(shown.Replica))
		}
		if shown.Scope != nil {
			w.line("SCOPE: %s", shown.Scope)
		}
	})
}

// AddedCluster prints a new cluster's join token and how to use it.
func (p *Printer) AddedCluster(added *flotillav1.AddClusterResponse) error {
	shown := struct {
		cluster
		JoinToken    string    `json:"joinToken"`
		TokenExpires time.Time `json:"tokenExpires,omitzero"`
	}{p.cluster(added.GetCluster()), added.GetJoinToken(), p.time(added.GetTokenExpires())}
	return p.print(shown, func(w *page) {
		w.line("Cluster %q is ready to join. Run its agent where it can reach the cluster:\n", shown.Name)
		w.line("  flotilla-agent --join %s\n", shown.JoinToken)
		w.line("The token works once, until %s, and is not shown again.", shown.TokenExpires.Format(time.ANSIC))
	})
}

// RemovedCluster confirms the removal of a cluster.
func (p *Printer) RemovedCluster(name string) error {
	return p.print(map[string]string{"name": name}, func(w *page) {
		w.line("Cluster %q removed. Its releases and their history stay.", name)
	})
}
