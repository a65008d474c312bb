package chart

import (
	"path"
	"slices"

	"helm.sh/helm/v4/pkg/chart/common"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// HelmVersion is the release of Helm whose output this package gives. The SDK
// knows only its minor version unless the linker stamps it.
const HelmVersion = "v4.3.2"

// capabilities returns the templates' .Capabilities.
func capabilities(in Input, defined []*modulev1.Kind) (*common.Capabilities, error) {
	caps := common.DefaultCapabilities.Copy()
	caps.HelmVersion.Version = HelmVersion
	if cluster := in.Capabilities; cluster != nil {
		caps.KubeVersion = common.KubeVersion{Version: cluster.GetVersion(), Major: cluster.GetMajor(), Minor: cluster.GetMinor()}
		caps.APIVersions = cluster.GetApiVersions()
	}
	if in.KubeVersion != "" {
		version, err := common.ParseKubeVersion(in.KubeVersion)
		if err != nil {
			return nil, problem.New(problem.Invalid, "invalid kube version %q: %w", in.KubeVersion, err)
		}
		caps.KubeVersion = *version
	}
	caps.APIVersions = slices.Concat(caps.APIVersions, in.APIVersions)
	if !in.WithCRDAPIs {
		return caps, nil
	}
	for _, kind := range defined {
		groupVersion := path.Join(kind.GetGroup(), kind.GetVersion())
		for _, api := range []string{groupVersion, groupVersion + "/" + kind.GetKind()} {
			if !caps.APIVersions.Has(api) {
				caps.APIVersions = append(caps.APIVersions, api)
			}
		}
	}
	return caps, nil
}
