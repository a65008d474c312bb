package bench

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

const clusterCount = 5

// spread is one release in every cluster.
type spread struct {
	planes   []*plane
	release  release
	revision int
	states   []state
}

// next returns the trial of work that must make the next revision everywhere.
func (s *spread) next(ctx context.Context, work func(run runner, change string) error) trial {
	s.revision++
	return trial{
		work: func(run runner) error { return work(run, fmt.Sprint("tags.service-7=v", s.revision)) },
		verify: func() error {
			for i, p := range s.planes {
				now, err := p.deployed(ctx, s.release, s.revision)
				if err == nil {
					_, err = now.changedSince(s.states[i])
				}
				if err != nil {
					return fmt.Errorf("%s: %w", clusterName(i), err)
				}
				s.states[i] = now
			}
			return nil
		},
	}
}

func (s *spread) args(change string) []string {
	return append(generated(40).args("upgrade", s.release), "--install", "--set", change)
}

// clusters upgrades the generated chart on five control planes at once.
func (b *bench) clusters(ctx context.Context) error {
	helmfilePath, err := exec.LookPath(b.Helmfile)
	if err != nil && b.HelmRuns > 0 {
		return fmt.Errorf("install Helmfile, or name it with HELMFILE=: %w", err)
	}
	var planes []*plane
	for range clusterCount {
		p, err := b.startPlane(ctx, "helm", "flotilla")
		if err != nil {
			return err
		}
		defer p.Stop()
		planes = append(planes, p)
	}
	f, err := b.startFlotilla(ctx, 0, planes...)
	if err != nil {
		return err
	}
	defer f.stop()
	helms, err := b.helmForAll(planes)
	if err != nil {
		return err
	}
	// Helmfile runs Helm, so the two take turns at one release.
	ours := &spread{planes: planes, release: release{"flotilla", "bench"}, states: make([]state, clusterCount)}
	theirs := &spread{planes: planes, release: release{"helm", "bench"}, states: make([]state, clusterCount)}
	helmfile, err := b.helmfileFor(helmfilePath, helms, theirs.release)
	if err != nil {
		return err
	}

	var flotillaRuns, helmRuns, helmfileRuns series
	turns := []struct {
		tool   tool
		spread *spread
		// Round 0 installs, and is not counted.
		first, last int
		into        *series
		work        func(runner, string) error
	}{
		{f.tool, ours, 0, b.Runs, &flotillaRuns, func(run runner, change string) error { return command(ours.args(change), nil).work(run) }},
		{helms, theirs, 0, b.HelmRuns, &helmRuns, func(run runner, change string) error {
			var all errgroup.Group
			for i := range planes {
				all.Go(func() error {
					return command(append(theirs.args(change), "--kube-context", clusterName(i)), nil).work(run)
				})
			}
			return all.Wait()
		}},
		{helmfile, theirs, 1, b.HelmRuns, &helmfileRuns, func(run runner, change string) error {
			return command([]string{"sync", "--skip-deps", "--set", change}, nil).work(run)
		}},
	}
	for round := range b.Runs + 1 {
		b.tell("round %d of %d", round, b.Runs)
		for _, turn := range turns {
			if round < turn.first || round > turn.last || turn.last == 0 {
				continue
			}
			s, err := turn.tool.time(ctx, turn.spread.next(ctx, turn.work), planes...)
			if err != nil {
				return err
			}
			if round > 0 {
				*turn.into = append(*turn.into, s)
			}
		}
	}
	b.printLines("The generated chart on 5 real clusters; one object changes in each", []line{
		{"upgrade", "5 × Helm at once", helmRuns, nil}, {"upgrade", "Helmfile", helmfileRuns, helmRuns}, {"upgrade", "Flotilla", flotillaRuns, helmRuns},
	})
	b.atLeast("upgrade on 5 clusters", helmRuns.seconds()/flotillaRuns.seconds(), 5, "× five Helms")
	b.atLeast("upgrade on 5 clusters", helmfileRuns.seconds()/flotillaRuns.seconds(), 5, "× Helmfile")
	return nil
}

// helmForAll returns Helm with a context for each cluster.
func (b *bench) helmForAll(planes []*plane) (tool, error) {
	all := clientcmdapi.NewConfig()
	for i, p := range planes {
		name := clusterName(i)
		all.Clusters[name] = &clientcmdapi.Cluster{Server: p.Config.Host, CertificateAuthorityData: p.Config.CAData}
		all.AuthInfos[name] = &clientcmdapi.AuthInfo{Token: p.Config.BearerToken}
		all.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name}
		all.CurrentContext = name
	}
	kubeconfig := filepath.Join(planes[0].dir, "all.kubeconfig")
	if err := clientcmd.WriteToFile(*all, kubeconfig); err != nil {
		return tool{}, err
	}
	return helm(planes[0].dir, kubeconfig)
}

// helmfileFor returns Helmfile at its fastest: every release at once, and no diff first.
func (b *bench) helmfileFor(path string, helm tool, r release) (tool, error) {
	chart, err := filepath.Abs(servicesChart)
	if err != nil {
		return tool{}, err
	}
	text := "helmDefaults: {createNamespace: false}\nreleases:\n"
	for i := range clusterCount {
		text += fmt.Sprintf("  - {name: %s, namespace: %s, kubeContext: %s, chart: %q}\n", r.name, r.namespace, clusterName(i), chart)
	}
	file := filepath.Join(b.Dir, "helmfile.yaml")
	helmfile := helm
	helmfile.Program = helm.With("--helm-binary", helm.Path, "--file", file).WithEnv("HELMFILE_UPGRADE_NOTICE_DISABLED=true")
	helmfile.Path = path
	return helmfile, os.WriteFile(file, []byte(text), 0o600)
}
