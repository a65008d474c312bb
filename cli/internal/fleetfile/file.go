// Package fleetfile reads a fleet file: the releases that many clusters should
// have, and how changes to them are rolled out.
//
// The types here are the format. Their tags drive both the parser and
// docs/fleet.schema.json: key names a field, and with "required" demands it;
// enum lists its words; min and max bound a number, and min a list's length.
package fleetfile

import "go.yaml.in/yaml/v3"

// File is a fleet file that has been checked, but whose charts and values files
// have not been read.
type File struct {
	APIVersion string    `key:"apiVersion" enum:"flotilla.sh/v1" doc:"The version of this format."`
	Releases   []Release `key:"releases,required" min:"1" doc:"The releases. One may be listed again for other clusters."`
	Rollout    Rollout   `key:"rollout" doc:"How a plan of this file is rolled out."`

	// name is for messages.
	name string
}

// Release is a release as it should be on some clusters.
type Release struct {
	Line      int
	Name      string `key:"name,required" doc:"The release's name."`
	Namespace string `key:"namespace" doc:"The default is that of -n."`

	Chart   string `key:"chart,required" doc:"A directory or archive relative to this file, an oci:// reference, a URL, REPOSITORY/NAME, or a name within repo."`
	Repo    string `key:"repo" doc:"The URL of the repository that has the chart."`
	Version string `key:"version" doc:"The chart's version, or a range. The default is the latest release."`

	Clusters []string `key:"clusters" min:"1" doc:"The clusters, by name."`
	Selector Selector `key:"selector" doc:"The clusters, by label. With clusters too, a cluster must match both."`

	Values    []Layer  `key:"values" doc:"Layers of values, merged in order over the chart's defaults."`
	DependsOn []string `key:"dependsOn" doc:"Releases of this file, as NAME or NAMESPACE/NAME, that must be ready in a cluster before this one begins there."`

	Wait              *bool    `key:"wait" doc:"Count a cluster as done only once the release's objects are ready. The default is true."`
	WaitForJobs       bool     `key:"waitForJobs" doc:"Also wait until Jobs complete."`
	Timeout           Duration `key:"timeout" doc:"How long to wait for each hook, and for readiness. The default is 5m."`
	Test              bool     `key:"test" doc:"Run the chart's tests once the release is ready."`
	Retries           int32    `key:"retries" min:"0" max:"10" doc:"How often to try a failed change or test again."`
	RollbackOnFailure bool     `key:"rollbackOnFailure" doc:"Take a cluster back once its last retry, its tests or its soak has failed."`
	Drift             Drift    `key:"drift" doc:"What happens when others change the release's objects."`

	ServiceAccount           *string           `key:"serviceAccount" doc:"Act in each cluster as this service account of the release's namespace. The default is the release's last, and an empty name is the agent's default."`
	CreateNamespace          bool              `key:"createNamespace" doc:"Create the namespace of a new release if it is missing."`
	CRDs                     string            `key:"crds" enum:"create,upgrade,skip" doc:"What happens to the chart's crds/ folder. The default is create."`
	NoHooks                  bool              `key:"noHooks" doc:"Run no hooks."`
	TakeOwnership            bool              `key:"takeOwnership" doc:"Take over objects that belong to another release, or to none."`
	ForceConflicts           *bool             `key:"forceConflicts" doc:"Take back the chart's fields from whoever changed them. The default is true."`
	ForceReplace             bool              `key:"forceReplace" doc:"Replace whole objects rather than apply to them."`
	RecreateImmutable        bool              `key:"recreateImmutable" doc:"Delete and create again an object whose immutable field changed."`
	CleanupOnFail            bool              `key:"cleanupOnFail" doc:"On failure, delete the objects that the upgrade created."`
	SkipSchemaValidation     bool              `key:"skipSchemaValidation" doc:"Don't check the values against the chart's schema."`
	DisableOpenAPIValidation bool              `key:"disableOpenAPIValidation" doc:"Let Kubernetes drop unknown fields rather than refuse them."`
	Labels                   map[string]string `key:"labels" doc:"Merged over the release's labels. The text \"null\" removes one."`
	Description              string            `key:"description" doc:"The description of each new revision."`
	HistoryMax               *int32            `key:"historyMax" min:"0" doc:"How many revisions to keep, 0 for all. The default is the server's."`
	HelmRecord               *bool             `key:"helmRecord" doc:"Also record each revision in its cluster in Helm's format. The default is true."`
}

// Layer is values for some of a release's clusters, from one source.
type Layer struct {
	Line     int
	Clusters []string `key:"clusters" min:"1" doc:"Only for these clusters."`
	Selector Selector `key:"selector" doc:"Only for clusters with these labels."`

	File      string     `key:"file" doc:"A values file, relative to this file, or a URL."`
	Inline    *yaml.Node `key:"inline" doc:"Values, as a values file would have them."`
	Secret    *Reference `key:"secret" doc:"Values in a Secret of each cluster."`
	ConfigMap *Reference `key:"configMap" doc:"Values in a ConfigMap of each cluster."`
}

// Reference names values that each cluster holds.
type Reference struct {
	Name       string `key:"name,required" doc:"The object's name."`
	Namespace  string `key:"namespace" doc:"The default is the release's."`
	Key        string `key:"key" doc:"The default is values.yaml."`
	TargetPath string `key:"targetPath" doc:"The key holds a string for this path, such as db.password, and not YAML."`
	Optional   bool   `key:"optional" doc:"Go on if the object or the key is missing."`
}

// Drift is a release's drift policy.
type Drift struct {
	Mode   string   `key:"mode" enum:"off,warn,correct" doc:"The default is warn."`
	Ignore []Ignore `key:"ignore" doc:"Changes that are not drift."`
}

// Ignore names fields whose changes are not drift.
type Ignore struct {
	Line  int
	Kind  string   `key:"kind" doc:"Only objects of this kind."`
	Name  string   `key:"name" doc:"Only objects of this name."`
	Paths []string `key:"paths" min:"1" doc:"Fields, such as spec.replicas. The default is the whole object."`
}

// Rollout is how a plan is carried out.
type Rollout struct {
	Line          int
	Waves         []Wave   `key:"waves" doc:"The stages, in order. Clusters that none takes make a last one, rest."`
	Parallel      int32    `key:"parallel" min:"1" doc:"How many clusters change at once. The default is 10."`
	FailureBudget Budget   `key:"failureBudget" doc:"How many clusters may fail before the rollout halts, such as 2 or 5%. The default is none."`
	Offline       string   `key:"offline" enum:"fail,defer" doc:"What happens to a cluster that is offline at its turn. The default is fail."`
	OfflineExpiry Duration `key:"offlineExpiry" doc:"How long a deferred cluster is waited for. The default is 24h."`
}

// Wave is a stage of a rollout.
type Wave struct {
	Name     string   `key:"name" doc:"The default is wave-N."`
	Selector Selector `key:"selector" doc:"Only clusters with these labels."`
	Count    int32    `key:"count" min:"1" doc:"At most this many clusters."`
	Percent  int32    `key:"percent" min:"1" max:"100" doc:"At most this share of all the clusters that change, rounded up."`
	Parallel int32    `key:"parallel" min:"1" doc:"The default is the rollout's."`
	Approval bool     `key:"approval" doc:"Begin only after flotilla rollout approve."`
	Soak     Duration `key:"soak" doc:"How long after the wave is ready its workloads must still be."`
}
