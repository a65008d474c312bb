package bench

import (
	"context"
	"fmt"
	"slices"
)

// course takes one chart through its verbs in one cluster, with any tool.
type course struct {
	plane   *plane
	chart   Chart
	release release
	crds    []object

	// installed is the first install's objects, which every other must match.
	installed []object
	// changed is how many of them the upgrade changes.
	changed int
	current state
}

func (c *course) install(ctx context.Context, t tool, into *series) error {
	if err := c.plane.place(ctx, c.crds); err != nil {
		return err
	}
	return c.time(ctx, t, into, command(c.chart.args("install", c.release), func() (err error) {
		if c.current, err = c.plane.deployed(ctx, c.release, 1); err != nil {
			return err
		}
		if c.installed == nil {
			c.installed = c.current.objects
		}
		if !slices.EqualFunc(c.installed, c.current.objects, func(a, b object) bool { return a.path() == b.path() }) {
			return fmt.Errorf("its %d objects are not the %d of the first install", len(c.current.objects), len(c.installed))
		}
		return nil
	}))
}

func (c *course) upgrade(ctx context.Context, t tool, into *series) error {
	return c.time(ctx, t, into, command(c.chart.upgradeArgs(c.release), func() (err error) {
		before := c.current
		if c.current, err = c.plane.deployed(ctx, c.release, 2); err == nil {
			c.changed, err = c.current.changedSince(before)
		}
		return err
	}))
}

func (c *course) uninstall(ctx context.Context, t tool, into *series) error {
	args := []string{"uninstall", c.release.name, "-n", c.release.namespace, "--no-hooks"}
	return c.time(ctx, t, into, command(args, func() error { return c.plane.gone(ctx, c.current.objects) }))
}

func (c *course) time(ctx context.Context, t tool, into *series, tr trial) error {
	s, err := t.time(ctx, tr, c.plane)
	if err != nil {
		return fmt.Errorf("%s: %w", c.chart.name, err)
	}
	*into = append(*into, s)
	return nil
}

// collections counts the kinds of the chart, each once for every namespace that has it.
func (c *course) collections() int {
	seen := map[string]bool{}
	for _, o := range c.installed {
		seen[o.collection] = true
	}
	return len(seen)
}

// inTurn runs steps until one fails.
func inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
