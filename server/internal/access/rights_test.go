package access

import (
	"fmt"
	"testing"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
	"github.com/flotilla-sh/flotilla/server/internal/confine"
)

type list = []string

func rightsOf(t *testing.T, grants ...*flotillav1.Grant) *Rights {
	return newRights(t.Context(), auth.User{Name: "someone", Grants: grants}, fleet)
}

func TestRolesHoldWhereTheirGrantsDo(t *testing.T) {
	r := rightsOf(t,
		&flotillav1.Grant{Role: Viewer, ClusterSelector: "env!=prod"},
		&flotillav1.Grant{Role: Deployer, Clusters: list{"prod", "dev"}, ClusterSelector: "env=dev", Namespaces: list{"shop"}},
		&flotillav1.Grant{Role: Deployer, Namespaces: list{"cart"}},
		&flotillav1.Grant{Role: Admin, Clusters: list{"removed"}})
	for p, want := range map[[2]string]flotillav1.Role{
		{"dev", "shop"}: Deployer, {"dev", "other"}: Viewer, {"dev", "*"}: Viewer, {"bare", "shop"}: Viewer, {"prod", "cart"}: Deployer, {"*", "cart"}: Deployer,
		{"removed", "*"}: Admin, {"prod", "shop"}: 0, {"prod", ""}: 0, {"absent", "shop"}: 0, {"", "shop"}: 0, {"*", "*"}: 0,
	} {
		if got := r.Role(p[0], p[1]); got != want {
			t.Errorf("%v: got %s, want %s", p, got, want)
		}
	}

	footprints := []*storev1.Footprint{{Clusters: list{"dev", "prod", "removed"}, Namespaces: list{"cart"}}}
	commission := r.Commission(footprints)
	for cluster, want := range map[string]string{"dev": "[cart shop]", "prod": "[cart]", "removed": "[]"} {
		if got := fmt.Sprint(confine.Within(commission, cluster).GetNamespaces()); got != want {
			t.Errorf("the limit in %s is %s, want %s", cluster, got, want)
		}
	}
	if !r.Spans(Deployer, footprints) || r.Spans(Viewer, nil) {
		t.Error("it must span its own plan, and none whose footprints are unknown")
	}
	if footprints[0].Reach = (list{"shop"}); r.Spans(Deployer, footprints) || !r.Spans(Viewer, footprints) {
		t.Error("a plan's reach must matter to a deployer, and not to a viewer")
	}
}

func TestAnAdminManagesOnlyNarrowerGrants(t *testing.T) {
	r := rightsOf(t, &flotillav1.Grant{Role: Deployer}, &flotillav1.Grant{Role: Admin, ClusterSelector: "env in (dev,prod)", Namespaces: list{"shop", "cart"}})
	for want, grants := range map[bool][]*flotillav1.Grant{
		true: {
			{ClusterSelector: "env in (prod,dev)", Namespaces: list{"shop"}},
			{ClusterSelector: "tier=edge,env in (dev,prod)", Clusters: list{"dev"}, Namespaces: list{"cart", "shop"}},
		},
		false: {
			{},
			{ClusterSelector: "env in (dev,prod)"},
			{ClusterSelector: "env in (dev,prod)", Namespaces: list{"shop", "other"}},
			{ClusterSelector: "env", Namespaces: list{"shop"}},
			{Clusters: list{"dev"}, Namespaces: list{"shop"}},
		},
	} {
		for _, g := range grants {
			if r.Manages(g) != want {
				t.Errorf("%v: want %v", g, want)
			}
		}
	}
}
