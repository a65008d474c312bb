package access

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// Short names for the roles.
const (
	Viewer   = flotillav1.Role_ROLE_VIEWER
	Deployer = flotillav1.Role_ROLE_DEPLOYER
	Admin    = flotillav1.Role_ROLE_ADMIN
)

// grant is a Grant with its selector parsed.
type grant struct {
	*flotillav1.Grant
	selector labels.Selector
}

func parse(g *flotillav1.Grant) grant {
	selector, err := labels.Parse(g.GetClusterSelector())
	if err != nil {
		selector = labels.Nothing()
	}
	return grant{Grant: g, selector: selector}
}

// contains reports whether other can hold nowhere that g does not, however the
// clusters are labelled.
func (g grant) contains(other grant) bool {
	mine, _ := g.selector.Requirements()
	theirs, _ := other.selector.Requirements()
	for _, requirement := range mine {
		if !slices.ContainsFunc(theirs, requirement.Equal) {
			return false
		}
	}
	return narrows(other.GetClusters(), g.GetClusters()) && narrows(other.GetNamespaces(), g.GetNamespaces())
}

// narrows reports whether inner has only names that outer has, where no names mean all.
func narrows(inner, outer []string) bool {
	return len(outer) == 0 || len(inner) > 0 && !slices.ContainsFunc(inner, func(name string) bool { return !slices.Contains(outer, name) })
}
