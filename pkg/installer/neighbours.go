package installer

import (
	"context"
	"fmt"
	"slices"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// An agent must list and create Secrets in its own namespace, and Roles can't
// keep it to its own. So one that is confined to namespaces stays confined only
// while no other installation is in its namespace, or in one that it serves.

const ownNamespaceRemedy = "give the confined agent a namespace of its own (-n), and leave Flotilla's out of --namespaces"

// checkNeighbours refuses a change that would put another installation's keys
// within a confined agent's reach. What is so already must stay upgradable.
func (i *Installation) checkNeighbours(ctx context.Context, h history, next settings) error {
	var before []string
	if h.deployed() {
		old, err := computed[settings](h.content)
		if err != nil {
			return err
		}
		before = i.reach(old)
	}
	added := slices.DeleteFunc(i.reach(next), func(namespace string) bool { return slices.Contains(before, namespace) })
	if found := i.exposed(ctx, added); len(found) > 0 {
		return problem.New(problem.Conflict, "%s, so nothing was changed: %s", found[0], ownNamespaceRemedy)
	}
	if h.deployed() {
		return nil
	}
	for _, other := range i.neighbours(ctx, i.release.GetNamespace()) {
		if other.isConfined(ctx) {
			return problem.New(problem.Conflict, "%s, so nothing was changed: choose another namespace (-n)", exposure(other, i))
		}
	}
	return nil
}

// reach returns the namespaces whose Secrets a confined agent can read, and nil
// for any other installation.
func (i *Installation) reach(s settings) []string {
	if len(s.Namespaces) == 0 {
		return nil
	}
	return append([]string{i.release.GetNamespace()}, s.Namespaces...)
}

// exposed has a line for each other installation in the namespaces.
func (i *Installation) exposed(ctx context.Context, namespaces []string) (lines []string) {
	for _, namespace := range namespaces {
		for _, other := range i.neighbours(ctx, namespace) {
			lines = append(lines, exposure(i, other))
		}
	}
	return lines
}

func exposure(confined, other *Installation) string {
	return fmt.Sprintf("%s is confined to --namespaces, but could read the keys of %s", confined, other)
}

// neighbours returns the other installations in a namespace. Whoever can't list
// its Secrets can't grant that to an agent either.
func (i *Installation) neighbours(ctx context.Context, namespace string) (others []*Installation) {
	all, _ := find(ctx, i.metadata, namespace)
	for _, found := range all {
		other := *i
		other.chart, other.release = found.release()
		if other.release.GetName() != i.release.GetName() || namespace != i.release.GetNamespace() {
			others = append(others, &other)
		}
	}
	return others
}

// isConfined is false for a record that can't be read, by which no agent runs.
func (i *Installation) isConfined(ctx context.Context) bool {
	if i.isServer() {
		return false
	}
	h, err := i.history(ctx)
	if err != nil || !h.deployed() {
		return false
	}
	s, _ := computed[settings](h.content)
	return len(s.Namespaces) > 0
}
