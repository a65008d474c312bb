// Package tiller reads the releases of Helm 2 from where its Tiller kept them: a
// ConfigMap or a Secret for each revision, all in Tiller's own namespace. It reads
// through a cluster's lookups, which every agent has, and writes nothing.
package tiller

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Storage is the records of one Tiller.
type Storage struct {
	// Namespace is Tiller's.
	Namespace string
	// For and Caller are the release and the user for whom the cluster is asked.
	For    *flotillav1.ReleaseRef
	Caller *modulev1.Caller

	cluster module.Reader
	kind    string
}

// Open returns the storage that a request names.
func Open(cluster module.Reader, where *flotillav1.TillerStorage) (*Storage, error) {
	s := &Storage{Namespace: cmp.Or(where.GetNamespace(), metav1.NamespaceSystem), cluster: cluster, kind: "ConfigMap"}
	if where.GetSecrets() {
		s.kind = "Secret"
	}
	if faults := validation.IsDNS1123Label(s.Namespace); len(faults) > 0 {
		return nil, problem.New(problem.Invalid, "Tiller's namespace %.80q: %s", s.Namespace, faults[0])
	}
	return s, nil
}

// String names the records for people.
func (s *Storage) String() string {
	return fmt.Sprintf("Tiller's %ss in namespace %s", s.kind, s.Namespace)
}

// Revisions returns the numbers of the records of each release, in order, or only
// of the release with a name if one is given.
func (s *Storage) Revisions(ctx context.Context, name string) (map[string][]int32, error) {
	selector := "OWNER=TILLER"
	if name != "" {
		selector += ",NAME=" + name
	}
	found, err := s.lookup(ctx, &modulev1.LookupRequest{LabelSelector: selector, MetadataOnly: true})
	if err != nil {
		return nil, err
	}
	var list metav1.PartialObjectMetadataList
	if len(found) > 0 && json.Unmarshal(found, &list) != nil {
		return nil, problem.New(problem.Rejected, "the cluster's answer about %s is not a list", s)
	}
	revisions := map[string][]int32{}
	for _, item := range list.Items {
		release := item.Labels["NAME"]
		number, err := strconv.ParseInt(item.Labels["VERSION"], 10, 32)
		// An older agent ignores the selector, and a user's copy of a record has its labels.
		if err == nil && item.Labels["OWNER"] == "TILLER" && item.Name == recordName(release, int32(number)) {
			revisions[release] = append(revisions[release], int32(number))
		}
	}
	for _, numbers := range revisions {
		slices.Sort(numbers)
	}
	return revisions, nil
}

// Read returns a revision, or problem.Invalid if its record holds none.
func (s *Storage) Read(ctx context.Context, name string, number int32) (*flotillav1.Revision, *flotillav1.RevisionContent, error) {
	record := fmt.Sprintf("%s %s/%s", s.kind, s.Namespace, recordName(name, number))
	found, err := s.lookup(ctx, &modulev1.LookupRequest{Name: recordName(name, number)})
	if err != nil {
		return nil, nil, err
	}
	if len(found) == 0 {
		return nil, nil, problem.New(problem.Conflict, "%s was removed while it was being read: stop Tiller, and try again", record)
	}
	revision, content, err := s.decode(found)
	if err == nil && (revision.GetRelease().GetName() != name || revision.GetNumber() != number) {
		err = problem.New(problem.Invalid, "it holds another release or revision than it is named for")
	}
	if err != nil {
		return nil, nil, problem.New(problem.Invalid, "Tiller's %s is unreadable: %w", record, err)
	}
	return revision, content, nil
}

func (s *Storage) decode(object []byte) (*flotillav1.Revision, *flotillav1.RevisionContent, error) {
	var record struct{ Data map[string]string }
	if json.Unmarshal(object, &record) != nil {
		return nil, nil, errNotARelease
	}
	text := record.Data["release"]
	if s.kind == "Secret" {
		// What doesn't decode is then no release.
		inner, _ := base64.StdEncoding.DecodeString(text)
		text = string(inner)
	}
	return Decode(text)
}

func (s *Storage) lookup(ctx context.Context, req *modulev1.LookupRequest) ([]byte, error) {
	req.ApiVersion, req.Kind, req.Namespace = "v1", s.kind, s.Namespace
	req.Release, req.Caller = s.For, s.Caller
	result, err := s.cluster.Lookup(ctx, req)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", s, err)
	}
	return result.GetJson(), nil
}

func recordName(release string, number int32) string { return fmt.Sprintf("%s.v%d", release, number) }
