package tiller

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"sigs.k8s.io/yaml"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// The fields of hapi.release.Release, and of the messages in it.
const (
	releaseName, releaseInfo, releaseChart, releaseConfig           = 1, 2, 3, 4
	releaseManifest, releaseHooks, releaseVersion, releaseNamespace = 5, 6, 7, 8

	infoStatus, infoFirstDeployed, infoLastDeployed, infoDeleted, infoDescription = 1, 2, 3, 4, 5

	statusCode, statusNotes = 1, 4
	configRaw               = 1

	hookName, hookKind, hookPath, hookManifest              = 1, 2, 3, 4
	hookEvents, hookLastRun, hookWeight, hookDeletePolicies = 5, 6, 7, 8
)

// The events that later Helms have no use for. Their hooks are kept, and never run.
const (
	TestFailure = "test-failure"
	CRDInstall  = "crd-install"
)

// Decode parses the "release" key of one of Tiller's records. The revision has no
// cluster. Whatever is wrong with the record is problem.Invalid.
func Decode(text string) (*flotillav1.Revision, *flotillav1.RevisionContent, error) {
	data, err := unpack(text)
	if err != nil {
		return nil, nil, err
	}
	d := &decoder{}
	release := d.parse(data)
	info, chart := release.child(releaseInfo), release.child(releaseChart)
	status, metadata := info.child(infoStatus), metadataOf(chart.child(chartMetadata))
	revision := &flotillav1.Revision{
		Release:       &flotillav1.ReleaseRef{Name: release.text(releaseName), Namespace: cmp.Or(release.text(releaseNamespace), "default")},
		Number:        int32(release.integer(releaseVersion)),
		Status:        statusOf(status.integer(statusCode)),
		Description:   info.text(infoDescription),
		Chart:         &flotillav1.ChartSummary{Name: metadata.Name, Version: metadata.Version, AppVersion: metadata.AppVersion},
		FirstDeployed: info.time(infoFirstDeployed),
		LastDeployed:  info.time(infoLastDeployed),
		Deleted:       info.time(infoDeleted),
	}
	content := &flotillav1.RevisionContent{Manifest: release.text(releaseManifest), Notes: status.text(statusNotes)}
	for _, hook := range release.children(releaseHooks) {
		addHook(revision, content, hook)
	}
	var faults [4]error
	content.ChartMetadata, faults[0] = json.Marshal(metadata)
	content.ChartFiles, faults[1] = json.Marshal(filesOf(chart))
	content.ChartValues, faults[2] = valuesOf(chart.child(chartValues))
	content.Values, faults[3] = valuesOf(release.child(releaseConfig))
	switch {
	case d.fault != nil:
		return nil, nil, d.fault
	case revision.GetRelease().GetName() == "" || revision.GetNumber() < 1:
		return nil, nil, errNotARelease
	case errors.Join(faults[:]...) != nil:
		return nil, nil, problem.New(problem.Invalid, "its values are not a map in YAML")
	}
	return revision, content, nil
}

func statusOf(code int64) flotillav1.Status {
	return map[int64]flotillav1.Status{
		1: flotillav1.Status_STATUS_DEPLOYED, 2: flotillav1.Status_STATUS_UNINSTALLED,
		3: flotillav1.Status_STATUS_SUPERSEDED, 4: flotillav1.Status_STATUS_FAILED,
		5: flotillav1.Status_STATUS_UNINSTALLING, 6: flotillav1.Status_STATUS_PENDING_INSTALL,
		7: flotillav1.Status_STATUS_PENDING_UPGRADE, 8: flotillav1.Status_STATUS_PENDING_ROLLBACK,
	}[code]
}

func addHook(revision *flotillav1.Revision, content *flotillav1.RevisionContent, m message) {
	hook := &flotillav1.Hook{
		Name: m.text(hookName), Kind: m.text(hookKind), Path: m.text(hookPath), Manifest: m.text(hookManifest), Weight: int32(m.integer(hookWeight)),
		Events: m.names(hookEvents, []string{
			1: "pre-install", "post-install", "pre-delete", "post-delete", "pre-upgrade", "post-upgrade", "pre-rollback", "post-rollback", "test", TestFailure, CRDInstall,
		}),
		DeletePolicies: m.names(hookDeletePolicies, []string{"hook-succeeded", "hook-failed", "before-hook-creation"}),
	}
	revision.Chart.HasTests = revision.GetChart().GetHasTests() || slices.Contains(hook.GetEvents(), "test")
	// Tiller noted only when a hook had succeeded.
	if ran := m.time(hookLastRun); ran != nil {
		revision.HookRuns = append(revision.HookRuns, &flotillav1.HookRun{
			Index: int32(len(content.GetHooks())), Name: hook.GetName(), Kind: hook.GetKind(), Phase: flotillav1.HookPhase_HOOK_PHASE_SUCCEEDED, Started: ran, Completed: ran,
		})
	}
	content.Hooks = append(content.Hooks, hook)
}

// valuesOf returns a hapi.chart.Config as JSON, or nil if it has no values.
func valuesOf(config message) ([]byte, error) {
	text, err := yaml.YAMLToJSON(config.bytes(configRaw))
	switch {
	case err != nil, string(text) == "null", string(text) == "{}":
		return nil, err
	case text[0] != '{':
		return nil, errNotARelease
	}
	return text, nil
}
