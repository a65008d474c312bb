package chart

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"helm.sh/helm/v4/pkg/chart/common"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// checkInstallable looks at the top chart only, as Helm does.
func checkInstallable(c *helmchart.Chart) error {
	if kind := c.Metadata.Type; kind != "" && kind != "application" {
		return problem.New(problem.Chart, "chart %s: %s charts are not installable", c.Name(), kind)
	}
	var missing []string
	for _, wanted := range c.Metadata.Dependencies {
		if !slices.ContainsFunc(c.Dependencies(), func(sub *helmchart.Chart) bool { return sub.Name() == wanted.Name }) {
			missing = append(missing, wanted.Name)
		}
	}
	if len(missing) > 0 {
		return problem.New(problem.Chart, "chart %s has dependencies found in Chart.yaml, but missing in charts/ directory: %s; fetch them with --dependency-update",
			c.Name(), strings.Join(missing, ", "))
	}
	return nil
}

// countSubcharts stops just past the limit. Aliases multiply from level to level,
// so a few small files can stand for more charts than any machine could hold.
func countSubcharts(c *helmchart.Chart) int {
	declared := map[string]int{}
	for _, wanted := range c.Metadata.Dependencies {
		declared[wanted.Name]++
	}
	count := 0
	for _, sub := range c.Dependencies() {
		count = min(count+max(declared[sub.Name()], 1)*(1+countSubcharts(sub)), MaxSubcharts+1)
	}
	return count
}

func checkKubeVersion(c *helmchart.Chart, caps *common.Capabilities) error {
	if wanted := c.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, caps.KubeVersion.String()) {
		return problem.New(problem.Chart, "chart requires kubeVersion: %s which is incompatible with Kubernetes %s", wanted, caps.KubeVersion.Version)
	}
	return nil
}

// checkFiles refuses output that could be neither stored nor sent.
func checkFiles(rendered *flotillav1.RenderedFiles) error {
	size := len(rendered.GetNotes())
	for _, name := range slices.Sorted(maps.Keys(rendered.GetFiles())) {
		text := rendered.GetFiles()[name]
		if size += len(text); size > MaxManifestBytes {
			break
		}
		if !utf8.ValidString(name) || !utf8.ValidString(text) {
			return problem.New(problem.Chart, "template %q renders text that is not valid UTF-8: pass binary data through b64enc", name)
		}
	}
	if size > MaxManifestBytes {
		return tooLarge("the rendered manifest", MaxManifestBytes)
	}
	return nil
}
