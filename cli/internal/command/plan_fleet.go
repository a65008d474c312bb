package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/pflag"

	"github.com/flotilla-sh/flotilla/cli/internal/fleetfile"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// fleetRequest returns the request for a plan of a fleet file, and its content.
func (a *app) fleetRequest(ctx context.Context, f *planFlags) (*flotillav1.CreatePlanRequest, [][]byte, error) {
	if len(f.values.Files) != 1 {
		return nil, nil, errors.New("give a release and a chart, or one fleet file with -f (see flotilla plan --help)")
	}
	if err := a.checkFleetFlags(f.release); err != nil {
		return nil, nil, err
	}
	path := f.values.Files[0]
	file, err := a.readFleetFile(path)
	if err != nil {
		return nil, nil, err
	}
	// One password must not go to every repository that the file names.
	access := f.chart
	access.Username, access.Password, access.PassCredentials, access.Devel = "", "", false, false
	specs, content, err := file.Load(ctx, fleetfile.Sources{Dir: filepath.Dir(path), Chart: access, Helm: a.helm, Stderr: a.remarks()})
	if err == nil && a.hasTarget() {
		specs, err = a.narrow(ctx, specs)
	}
	return &flotillav1.CreatePlanRequest{Releases: specs, Strategy: f.strategy(file.Strategy())}, content, err
}

// checkFleetFlags refuses the flags that a fleet file leaves without effect.
func (a *app) checkFleetFlags(release *pflag.FlagSet) (err error) {
	working := []string{
		"values", "offline", "offline-expiry",
		"verify", "keyring", "ca-file", "cert-file", "key-file", "insecure-skip-tls-verify", "plain-http", "dependency-update",
	}
	release.VisitAll(func(flag *pflag.Flag) {
		switch name := flag.Name; {
		case !a.typed[name] || slices.Contains(working, name):
		case name == "username" || name == "password":
			err = fmt.Errorf("--%s does not go with a fleet file: use helm repo add or helm registry login", name)
		default:
			err = fmt.Errorf("--%s does not go with a fleet file, which alone describes its releases", name)
		}
	})
	return err
}

func (a *app) readFleetFile(path string) (*fleetfile.File, error) {
	if path == "-" {
		return fleetfile.Parse("standard input", a.stdin, a.namespace)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("reading the fleet file: %w", err)
	}
	defer file.Close()
	return fleetfile.Parse(path, file, a.namespace)
}

// narrow keeps the releases to the clusters that the flags choose.
func (a *app) narrow(ctx context.Context, specs []*flotillav1.ReleaseSpec) (narrowed []*flotillav1.ReleaseSpec, err error) {
	t, err := a.releaseTargets(ctx)
	if err != nil {
		return nil, err
	}
	matching := map[string][]string{}
	for _, spec := range specs {
		selector := spec.GetTargets().GetSelector()
		if _, asked := matching[selector]; !asked {
			if matching[selector], err = clusterNames(ctx, t.client, selector); err != nil {
				return nil, err
			}
		}
		own := matching[selector]
		if named := spec.GetTargets().GetClusters(); len(named) > 0 {
			own = among(own, slices.Sorted(slices.Values(named)))
		}
		switch both := among(own, t.clusters); {
		case len(own) == 0:
			// It is as wrong as without the flags, and the server says why.
			narrowed = append(narrowed, spec)
		case len(both) > 0:
			spec.Targets.Clusters, narrowed = both, append(narrowed, spec)
		}
	}
	if len(narrowed) == 0 {
		return nil, fmt.Errorf("the fleet file has no release for %s: see flotilla cluster list", some(t.clusters))
	}
	return narrowed, nil
}
