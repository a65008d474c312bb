package differential_test

import (
	"context"
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/flotilla-sh/flotilla/internal/testbed"
)

const (
	agentNamespace = "flotilla-system"
	recordPrefix   = "sh.helm.release.v1."
	// releaseObjects stands for any number of objects that are no hooks, in any order.
	releaseObjects = "(objects come or go)"
	// timeToLive has the cluster delete a Job in its own time, so only the Job's
	// manifest and its creation are compared.
	timeToLive = "ttlSecondsAfterFinished"
)

// readAudit adds to the objects that have been written, and notes when the last
// command's hooks came and went.
func (s *side) readAudit(written map[testbed.Object]bool) error {
	changes, err := s.Changes(s.mark, s.userAgent)
	s.order = nil
	for _, c := range changes {
		if c.Object.Name == "" || c.Object.Namespace == agentNamespace {
			continue
		}
		written[c.Object] = true
		switch i := slices.IndexFunc(s.hooks, func(h hook) bool { return h.is(c.Object) }); {
		case i >= 0 && c.Verb == "delete" && strings.Contains(s.hooks[i].Manifest, timeToLive):
		case i >= 0:
			s.order = append(s.order, c.Verb+" "+s.hooks[i].Kind+"/"+s.random.name(c.Object.Name))
		// Flotilla sends no update that would change nothing.
		case c.Verb != "update" && !strings.HasPrefix(c.Object.Name, recordPrefix):
			s.order = slices.Compact(append(s.order, releaseObjects))
		}
	}
	return err
}

func (h hook) is(o testbed.Object) bool {
	resource, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: h.Kind})
	return h.Name == o.Name && resource.Resource == o.Resource
}

// chosenByTheCluster finds the fields that Kubernetes or a controller fills in,
// at random or in its own time.
var chosenByTheCluster = regexp.MustCompile(strings.Join([]string{
	` \.status\b`,
	` \.metadata\.(uid|resourceVersion|creationTimestamp|generation|managedFields)\b`,
	`controller-uid$`,
	`^(Deployment|DaemonSet)/\S+ \.metadata\.annotations\.(deployment\.kubernetes\.io|deprecated\.daemonset)\b`,
	`^Service/\S+ \.spec\.(clusterIP|ports\[\d+]\.nodePort|healthCheckNodePort)`,
	`^PersistentVolumeClaim/\S+ \.(spec\.volumeName|metadata\.annotations\.(pv|volume)\.)`,
}, "|"))

// tokenVolume is the name of the volume that admission adds to a Pod.
var tokenVolume = regexp.MustCompile(`^kube-api-access-\w+$`)

// readObjects reads the objects from the cluster. One that is being deleted counts as gone.
func (s *side) readObjects(ctx context.Context, objects map[testbed.Object]bool) error {
	s.live = facts{}
	for _, ref := range slices.SortedFunc(maps.Keys(objects), byURL) {
		data, err := s.Client.Discovery().RESTClient().Get().AbsPath(urlOf(ref)).SetHeader("Accept", "application/json").DoRaw(ctx)
		if apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return err
		}
		o := &unstructured.Unstructured{}
		if err := json.Unmarshal(data, o); err != nil {
			return err
		}
		if _, expires, _ := unstructured.NestedFieldNoCopy(o.Object, "spec", timeToLive); !expires && o.GetDeletionTimestamp() == nil {
			s.addObject(o)
		}
	}
	return nil
}

func (s *side) addObject(o *unstructured.Unstructured) {
	id := s.random.id(o)
	name := "live " + id
	// A chart may put objects of one name in several namespaces.
	for s.live[name+" .kind"] != "" {
		name += "'"
	}
	for path, value := range s.fieldsOf(o) {
		if !chosenByTheCluster.MatchString(id + " " + path) {
			s.live[name+" "+path] = tokenVolume.ReplaceAllString(value, "kube-api-access")
		}
	}
	for _, entry := range o.GetManagedFields() {
		if entry.Manager == "helm" {
			s.live[name+" managed by helm with "+string(entry.Operation)] = "yes"
		}
	}
}

func byURL(a, b testbed.Object) int { return strings.Compare(urlOf(a), urlOf(b)) }

func urlOf(o testbed.Object) string {
	url := path.Join("/apis", o.APIGroup, o.APIVersion)
	if o.APIGroup == "" {
		url = "/api/v1"
	}
	// The audit log puts a Namespace in itself.
	if o.Namespace != "" && o.Resource != "namespaces" {
		url = path.Join(url, "namespaces", o.Namespace)
	}
	return path.Join(url, o.Resource, o.Name)
}
