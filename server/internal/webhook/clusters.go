package webhook

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/flotilla-sh/flotilla/internal/label"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

// clusterPoll is the longest pause between two looks at the clusters.
const clusterPoll = 5 * time.Second

// Clusters yields every cluster as it is now.
type Clusters func(context.Context) iter.Seq2[*flotillav1.Cluster, error]

// sighting is a cluster's state as this server has seen it.
type sighting struct {
	state flotillav1.ClusterState
	since time.Time
	told  bool
}

// WatchClusters announces the clusters that come and go, until stop is
// called. It compares states, as no server sees the end of a session that was
// with one that died.
func (o *Outbox) WatchClusters(list Clusters) (stop func()) {
	var seen map[string]sighting
	ctx, stop := context.WithCancel(o.ctx)
	o.tasks.Go(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			if now, err := o.compare(ctx, list, seen); err == nil {
				seen = now
			} else {
				o.complain("looking for clusters that came or went", err)
			}
		}, min(clusterPoll, o.offlineAfter/2))
	})
	return stop
}

func (o *Outbox) compare(ctx context.Context, list Clusters, before map[string]sighting) (map[string]sighting, error) {
	now := map[string]sighting{}
	for cluster, err := range list(ctx) {
		if err != nil {
			return nil, err
		}
		// A name can be removed and added again.
		key := fmt.Sprint(cluster.GetName(), " ", cluster.GetCreated().AsTime().UnixNano())
		s := before[key]
		if s.state != cluster.GetState() {
			s = sighting{state: cluster.GetState(), since: time.Now()}
		}
		online := s.state == flotillav1.ClusterState_CLUSTER_STATE_ONLINE
		if !s.told && (online || s.state == flotillav1.ClusterState_CLUSTER_STATE_OFFLINE && time.Since(s.since) >= o.offlineAfter) {
			err := o.announce(ctx, key, cluster, online)
			o.complain("announcing a cluster", err)
			s.told = err == nil
		}
		now[key] = s
	}
	for key := range before {
		if _, exists := now[key]; exists {
			continue
		}
		if gone, err := o.announced.Get(ctx, key); err == nil {
			o.complain("forgetting a cluster", o.announced.Delete(ctx, gone))
		}
	}
	return now, nil
}

// announce queues the notification first: if the rest fails, a repeat has the same ID.
func (o *Outbox) announce(ctx context.Context, key string, cluster *flotillav1.Cluster, online bool) error {
	last, err := o.announced.Get(ctx, key)
	first := errors.Is(err, store.ErrNotFound)
	if !first && (err != nil || last.Value.GetOnline() == online) {
		return err
	}
	last.Value = &storev1.AnnouncedCluster{Online: online, Changes: last.Value.GetChanges() + 1}
	state := label.Of(cluster.GetState())
	if err := o.Put(ctx, message("cluster."+state, fmt.Sprint(key, " ", last.Value.GetChanges()), timestamppb.Now(), data{Cluster: cluster.GetName(), State: state})); err != nil {
		return err
	}
	if first {
		_, err = o.announced.Create(ctx, key, last.Value)
	} else {
		_, err = o.announced.Swap(ctx, last)
	}
	return err
}
