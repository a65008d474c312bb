package fleetfile

import (
	"cmp"
	"time"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

const defaultOfflineExpiry = Duration(24 * time.Hour)

// Strategy returns how the file is rolled out.
func (f *File) Strategy() *flotillav1.Strategy {
	r := f.Rollout
	strategy := &flotillav1.Strategy{Parallel: r.Parallel, MaxFailures: r.FailureBudget.Count, MaxFailuresPercent: r.FailureBudget.Percent}
	if r.Offline == "defer" {
		strategy.DeferFor = cmp.Or(r.OfflineExpiry, defaultOfflineExpiry).proto()
	}
	for _, w := range r.Waves {
		strategy.Waves = append(strategy.Waves, &flotillav1.Wave{
			Name: w.Name, Selector: string(w.Selector), Count: w.Count, Percent: w.Percent, Parallel: w.Parallel, Approval: w.Approval, Soak: w.Soak.proto(),
		})
	}
	return strategy
}

// spec returns the release without its layers of values.
func (r *Release) spec(chartDigest string) *flotillav1.ReleaseSpec {
	off := func(option *bool) bool { return option != nil && !*option }
	return &flotillav1.ReleaseSpec{
		Targets:   &flotillav1.Targets{Clusters: r.Clusters, Selector: string(r.Selector)},
		DependsOn: r.DependsOn,
		Retries:   r.Retries,
		Test:      r.Test,
		Upgrade: &flotillav1.UpgradeReleaseRequest{
			Release: &flotillav1.ReleaseRef{Namespace: r.Namespace, Name: r.Name},
			Chart:   &flotillav1.ChartInput{Digest: chartDigest, SkipSchemaValidation: r.SkipSchemaValidation},
			Apply: &flotillav1.ApplyOptions{
				ForceReplace: r.ForceReplace, RefuseConflicts: off(r.ForceConflicts), TakeOwnership: r.TakeOwnership,
				RecreateImmutable: r.RecreateImmutable, CleanupOnFail: r.CleanupOnFail, SkipValidation: r.DisableOpenAPIValidation,
			},
			Run: &flotillav1.RunOptions{Timeout: r.Timeout.proto(), Wait: !off(r.Wait), WaitForJobs: r.WaitForJobs, NoHooks: r.NoHooks, ServiceAccount: r.ServiceAccount},
			Record: &flotillav1.RecordOptions{
				Description: r.Description, Labels: r.Labels, HistoryMax: r.HistoryMax, NoHelmRecord: off(r.HelmRecord), Drift: r.Drift.proto(),
			},
			Crds:              map[string]flotillav1.CrdPolicy{"upgrade": flotillav1.CrdPolicy_CRD_POLICY_UPGRADE, "skip": flotillav1.CrdPolicy_CRD_POLICY_SKIP}[r.CRDs],
			CreateNamespace:   r.CreateNamespace,
			RollbackOnFailure: r.RollbackOnFailure,
			Install:           true,
			// What is taken out of the file must go from the release.
			ValuesMode: flotillav1.ValuesMode_VALUES_MODE_RESET,
		},
	}
}

// proto is never nil, for the same reason that values are reset.
func (d Drift) proto() *flotillav1.DriftPolicy {
	policy := &flotillav1.DriftPolicy{Mode: map[string]flotillav1.DriftMode{
		"off": flotillav1.DriftMode_DRIFT_MODE_OFF, "warn": flotillav1.DriftMode_DRIFT_MODE_WARN, "correct": flotillav1.DriftMode_DRIFT_MODE_CORRECT,
	}[cmp.Or(d.Mode, "warn")]}
	for _, ignore := range d.Ignore {
		policy.Ignore = append(policy.Ignore, ignore.proto())
	}
	return policy
}

func (i Ignore) proto() *flotillav1.IgnoreRule {
	return &flotillav1.IgnoreRule{Kind: i.Kind, Name: i.Name, Paths: i.Paths}
}

func (r *Reference) proto(kind string) *flotillav1.ValuesLayer_Reference {
	return &flotillav1.ValuesLayer_Reference{Reference: &flotillav1.ValuesReference{
		Kind: kind, Namespace: r.Namespace, Name: r.Name, Key: r.Key, TargetPath: r.TargetPath, Optional: r.Optional,
	}}
}
