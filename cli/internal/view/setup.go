package view

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/flotilla-sh/flotilla/internal/present"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/installer"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
)

// Setup is what was done to an installation.
type Setup struct {
	KubeContext, Namespace string
	Result                 installer.Result
}

// AgentSetup is a Setup of a cluster's agent.
type AgentSetup struct {
	Name string
	Setup
}

// Reach says how a new server is reached. It is empty if that was not awaited.
type Reach struct {
	Address       string `json:"address,omitempty"`
	InClusterOnly bool   `json:"inClusterOnly,omitempty"`
	PortForward   bool   `json:"portForward,omitempty"`
	Context       string `json:"context,omitempty"`
	ConfigFile    string `json:"configFile,omitempty"`
}

type setup struct {
	KubeContext string        `json:"kubeContext"`
	Namespace   string        `json:"namespace"`
	Revision    int32         `json:"revision,omitempty"`
	Objects     []setupObject `json:"objects"`
}

type setupObject struct {
	Action    string `json:"action"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

func (s Setup) shown() setup {
	return setup{s.KubeContext, s.Namespace, s.Result.Revision, each(s.Result.Objects, func(o *flotillav1.ObjectResult) setupObject {
		return setupObject{present.Word(o.GetAction()), o.GetRef().GetKind(), o.GetRef().GetNamespace(), o.GetRef().GetName()}
	})}
}

func (s Setup) list(w *page) {
	for _, o := range s.Result.Objects {
		w.line("  %-9s %s", present.Word(o.GetAction()), manifest.IDOf(o.GetRef()))
	}
}

// InstalledServer prints what init has done, and who can reach the server.
func (p *Printer) InstalledServer(s Setup, r Reach) error {
	return p.print(struct {
		setup
		Reach
	}{s.shown(), r}, func(w *page) {
		s.list(w)
		switch {
		case r.Address == "":
			w.line("The server is installed. Run flotilla init again to wait for it and write the CLI's config.")
			return
		case r.InClusterOnly:
			w.line("The server is ready at %s, which only agents in its own cluster can reach.", r.Address)
			w.line("Before adding others, run flotilla init --upgrade with --service-type LoadBalancer or --advertise.")
		default:
			w.line("The server is ready. Agents must be able to reach %s.", r.Address)
		}
		if w.line("Context %q in %s is now the current one.", r.Context, r.ConfigFile); r.PortForward {
			w.line("It reaches the server by a port-forward through kube context %s.", s.KubeContext)
		}
		w.line("Back up the root key, by default the Secret %s/flotilla-root-key: the history can't be read without it.", s.Namespace)
		w.line("Next: flotilla cluster add NAME --kube-context CONTEXT --image REGISTRY/flotilla-agent")
	})
}

// DeletedServer prints what reset has done.
func (p *Printer) DeletedServer(s Setup) error {
	return p.print(s.shown(), func(w *page) {
		s.list(w)
		if !slices.ContainsFunc(s.Result.Objects, func(o *flotillav1.ObjectResult) bool { return o.GetAction() == flotillav1.Action_ACTION_DELETED }) {
			w.line("Kube context %s has no server in namespace %s.", s.KubeContext, s.Namespace)
			return
		}
		w.line("The server is deleted from kube context %s. Releases, agents, the history, the root key and", s.KubeContext)
		w.line("the administrator's Secret stay, and flotilla init finds them again.")
	})
}

// InstalledAgent prints a cluster whose agent was installed.
func (p *Printer) InstalledAgent(c *flotillav1.Cluster, s Setup) error {
	return p.print(struct {
		cluster
		setup
	}{p.cluster(c), s.shown()}, func(w *page) {
		s.list(w)
		w.line("Cluster %q is %s. Its agent is in namespace %s of kube context %s.", c.GetName(), present.Word(c.GetState()), s.Namespace, s.KubeContext)
	})
}

type agentSetup struct {
	Name string `json:"name"`
	setup
}

// UpgradedAgents prints agents that were upgraded through a kube context.
func (p *Printer) UpgradedAgents(agents []AgentSetup) error {
	return p.print(each(agents, func(a AgentSetup) agentSetup { return agentSetup{a.Name, a.shown()} }), func(w *page) {
		for _, agent := range agents {
			agent.list(w)
			w.line("The agent of cluster %q is at revision %d.", agent.Name, agent.Result.Revision)
		}
	})
}

// DeletedAgent confirms the removal of a cluster with its agent.
func (p *Printer) DeletedAgent(name string, s Setup) error {
	return p.print(agentSetup{name, s.shown()}, func(w *page) {
		s.list(w)
		w.line("Cluster %q and its agent are removed. Its releases and their history stay.", name)
	})
}

// Objects prints what kubectl apply takes: YAML documents, or else a List.
func (p *Printer) Objects(objects []*unstructured.Unstructured) error {
	return p.print(map[string]any{"apiVersion": "v1", "kind": "List", "items": objects}, func(w *page) {
		for _, object := range objects {
			w.line("---")
			p.yaml(w, object)
		}
	})
}
