package release

import (
	"context"
	"slices"
	"time"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

// References returns the digests of all the content that releases and plans use,
// each with the key of one that does. It fails if any record is unreadable.
func (l *Ledger) References(ctx context.Context) (map[string]string, error) {
	users := map[string]string{}
	for entry, err := range l.records.All(ctx, store.Query{}) {
		if err != nil {
			return nil, err
		}
		for _, digest := range digestsIn(entry.Value) {
			users[digest] = entry.Key
		}
	}
	for entry, err := range l.plans.All(ctx, store.Query{}) {
		if err != nil {
			return nil, err
		}
		for _, digest := range append(entry.Value.GetContent(), entry.Value.GetSummary(), entry.Value.GetScript()) {
			users[digest] = entry.Key
		}
	}
	delete(users, "")
	return users, nil
}

func digestsIn(r *storev1.Release) []string {
	digests := []string{r.GetHistory().GetInventory()}
	for _, revision := range r.GetHistory().GetRevisions() {
		digests = append(digests, revision.GetContent(), revision.GetChartFiles())
	}
	for _, work := range r.GetQueue() {
		digests = append(digests, work.GetChange(), work.GetPrepared().GetCommand(), work.GetPrepared().GetPreviousInventory())
		digests = append(digests, work.GetUploads()...)
		digests = append(digests, PlannedContent(work.GetPlanned())...)
	}
	return digests
}

// PlannedContent returns the digests of the content that a planned operation needs.
func PlannedContent(planned *storev1.Planned) []string {
	rendering := planned.GetRendering()
	digests := []string{planned.GetBasis(), rendering.GetContent(), rendering.GetChartFiles(), rendering.GetDefinitions()}
	return slices.DeleteFunc(digests, func(digest string) bool { return digest == "" })
}

// Collect removes the content that is not referred to and that has not been used
// within grace, and the records of names that never became releases. It returns
// how many blobs it removed.
func (l *Ledger) Collect(ctx context.Context, grace time.Duration) (int, error) {
	// References that took longer than the grace to gather would be out of date.
	ctx, cancel := context.WithTimeout(ctx, max(grace/2, time.Minute))
	defer cancel()
	for entry, err := range l.records.All(ctx, store.Query{Index: store.Index{State: stateUnused}}) {
		if err == nil {
			err = l.records.Delete(ctx, entry)
		}
		if err != nil && !store.LostRace(err) {
			return 0, err
		}
	}
	users, err := l.References(ctx)
	if err != nil {
		return 0, err
	}
	// Any other kind of record keeps the blobs that it mentions, so that a new kind
	// is safe before it is known here. Those left out are many, and keep nothing.
	mentioned, err := l.blobs.Mentioned(ctx, "release", "plan", "operation", "operation-log", "audit")
	if err != nil {
		return 0, err
	}
	return l.blobs.Collect(ctx, func(digest string) bool { return users[digest] != "" || mentioned[digest] }, grace)
}
