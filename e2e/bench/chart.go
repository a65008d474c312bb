package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
)

// The benchmark's own charts, from the checkout's root.
const (
	servicesChart = "e2e/testdata/charts/services"
	smallChart    = "e2e/testdata/charts/small"
)

// Chart is a chart's folder, and the KEY=VALUE that its upgrade changes.
type Chart struct {
	name, path, change string
	// values are arguments of both the install and the upgrade.
	values []string
}

// ParseChart reads PATH or PATH:KEY=VALUE. Without a change of its own a chart
// takes the given one or, failing that, the one that is known for its name.
func ParseChart(text, change string) (Chart, error) {
	path, own, _ := strings.Cut(text, ":")
	if _, err := os.Stat(path); err != nil {
		return Chart{}, err
	}
	c := Chart{name: filepath.Base(path), path: path, values: fleet.ValuesArgs(path)}
	known := map[string]string{
		"ingress-nginx":         "controller.replicaCount=2",
		"argo-cd":               "server.replicas=2",
		"kube-prometheus-stack": "prometheus.prometheusSpec.retention=20d",
	}
	for _, c.change = range []string{own, change, known[c.name]} {
		if c.change != "" {
			return c, nil
		}
	}
	return Chart{}, fmt.Errorf("%s needs a value for its upgrade to change: give it as %s:KEY=VALUE", c.name, path)
}

// generated has five objects for each service.
func generated(services int) Chart {
	return Chart{
		name: "generated", path: servicesChart, change: "tags.service-7=v2",
		values: []string{"--set", fmt.Sprint("count=", services)},
	}
}

// args returns a command line that Helm and Flotilla both take.
func (c Chart) args(verb string, r release) []string {
	return slices.Concat([]string{verb, r.name, c.path, "-n", r.namespace, "--no-hooks"}, c.values)
}

func (c Chart) upgradeArgs(r release) []string {
	return append(c.args("upgrade", r), "--set", c.change)
}
