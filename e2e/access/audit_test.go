package access_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

type entry struct {
	User, Action, Cluster, Outcome, Source, Message string
	Count                                           int
	Details                                         map[string]string
}

func entries(tool fleettest.Tool, filters ...string) []entry {
	return fleettest.JSON[[]entry](tool, append([]string{"audit", "--max", "0"}, filters...)...)
}

func TestChangesReadsAndRefusalsAreAudited(t *testing.T) {
	s := newScene(t)
	d := s.member("deployer")
	d.OK("install", "app", s.chart(), "--set", "value="+secret)
	d.OK("get", "values", "app")
	d.Fails("upgrade", "app", s.chart("{{ fail .Values.value }}"))
	s.refused(d.Tool, "upgrade", "app", s.chart(s.role("")))
	s.refused(d.bare, "cluster", "remove", "x")
	d.bare.OK("apply", id(d.Tool, "plan", "app", s.chart(), "--set", "value=new"))
	d.OK("suspend", "app", "--reason", "\x1b[2Jone\nforged line")

	want := []string{
		"apply-plan succeeded", "create-plan succeeded", "get-cluster denied", "get-release-content succeeded", "install succeeded", "install-release accepted", "remove-cluster denied",
		"suspend-release succeeded", "upgrade denied", "upgrade failed", "upgrade succeeded", "upgrade-release accepted", "upgrade-release accepted",
	}
	fleettest.Eventually(t, func() error {
		var got []string
		for _, e := range entries(s.root, "--user", d.name) {
			got = append(got, e.Action+" "+e.Outcome)
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return nil
	})
	s.want("the newest", entries(s.root, "--user", d.name, "--since", "1d")[0].Action, "suspend-release")
	s.want("older ones", entries(s.root, "--user", d.name, "--until", "1h"), "[]")
	s.want("refusals on the release", len(entries(s.Flotilla, "--release", "app", "--outcome", "denied")), 1)

	table := s.root.OK("audit", "--max", "0")
	fleettest.Mentions(t, table, "create-token", "name="+d.name)
	s.lacks(table+s.root.OK("audit", "--max", "0", "-o", "json"), secret, d.config.Token, s.JoinToken, "\x1b", "\nforged")
	s.refused(d.bare, "audit")
}

func TestStrangersRefusalsAreCounted(t *testing.T) {
	s := newScene(t)
	const calls = 200
	stranger := s.dial(s.user("", func(c *client.Config) { c.Token = secret }))
	for range calls {
		_, err := stranger.Clusters().LabelCluster(t.Context(), &flotillav1.LabelClusterRequest{Name: unique("any")})
		s.want("the reason", problem.ReasonOf(err), problem.Unauthenticated)
	}
	counted := slices.DeleteFunc(entries(s.root, "--outcome", "denied"), func(e entry) bool { return e.User != "" || e.Action != "label-cluster" })
	if len(counted) != 1 || counted[0].Count != calls || counted[0].Source != "127.0.0.1" {
		t.Errorf("%d refusals gave %+v", calls, counted)
	}

	gone := unique("gone")
	token, err := shared.AddCluster(t.Context(), gone)
	fleettest.Check(t, err)
	s.root.OK("cluster", "remove", gone)
	agent := shared.Agent(gone, "--join", token, "--transport", "nats", "--kubeconfig", s.Kubeconfig, "--namespace", gone)
	fleettest.Launch(t, agent)
	fleettest.Eventually(t, func() error {
		if found := entries(s.root, "--cluster", gone, "--outcome", "denied"); len(found) != 1 || found[0].Action != "enrol" {
			return fmt.Errorf("the refused agent has the entries %+v", found)
		}
		return nil
	})
}
