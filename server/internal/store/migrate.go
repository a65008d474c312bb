package store

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// MigrateOptions says what a migration checks, and how it treats its source.
type MigrateOptions struct {
	References References
	// NewDataKey encrypts the copy under a key that the source never had.
	NewDataKey bool
	// KeepSource leaves the source as it was, so that servers still start on it.
	KeepSource bool
	// AllowDamage lets it copy a source that has faults.
	AllowDamage bool
	// Progress is told of each step as it begins.
	Progress func(step string)
}

// Migrate copies a store that no server is using, verifies the copy, and marks
// the source as moved. If the records' place is the same in both configs, only
// the blobs move. It can be run again after any interruption.
//
// The copy keeps the store's ID and epoch: it goes on exactly where the source
// stopped, so queued operations run, and agents and tokens stay valid.
func Migrate(ctx context.Context, from, to Config, options MigrateOptions) (*Report, error) {
	if err := errors.Join(from.checkExists(), to.Objects.Check()); err != nil {
		return nil, err
	}
	if err := to.checkDurable(); err != nil {
		return nil, fmt.Errorf("the target: %w", err)
	}
	m := &migration{transfer: transfer{source: &Store{}, target: &Store{}, config: to}, from: from, options: options}
	m.contentStays = from.Objects.External() && from.Objects.Same(to.Objects)
	defer m.source.Close()
	defer m.target.Close()
	if err := m.source.connect(ctx, from); err != nil {
		return nil, err
	}
	m.target.content = m.source.content // The inline blobs, for a move of blobs alone.
	if err := m.openSource(ctx); err != nil {
		return nil, err
	}
	if from.SameRecords(to) {
		return m.moveBlobs(ctx)
	}
	return m.moveAll(ctx)
}

type migration struct {
	transfer
	from    Config
	options MigrateOptions
	// found is the source's header, and faults are its own.
	found  *storev1.StoreHeader
	faults []string
}

func (m *migration) openSource(ctx context.Context) (err error) {
	if err := m.source.unlock(ctx, m.from); err != nil {
		return err
	}
	if err := m.source.checkUnattended(ctx, m.from.Place()); err != nil {
		return err
	}
	if m.found, _, err = m.source.readHeader(ctx); err != nil {
		return err
	}
	// An attempt that ended just before its last write has marked the source already.
	if m.found.GetMovedTo() != m.config.Place() {
		if err := usable(m.found); err != nil {
			return err
		}
	}
	m.header = proto.CloneOf(m.found)
	return m.source.findContent(ctx, m.from)
}

func (m *migration) checkSource(ctx context.Context) error {
	m.options.Progress("Verifying the source")
	report, err := m.source.examine(ctx, m.options.References)
	if err != nil {
		return err
	}
	if m.faults = report.Faults; len(m.faults) > 0 && !m.options.AllowDamage {
		return problem.New(problem.Storage, "the source is damaged, and was not copied: %s; flotilla-server verify lists every fault, and --allow-damage copies them too", m.faults[0])
	}
	return nil
}

func (m *migration) moveAll(ctx context.Context) (*Report, error) {
	if err := m.openTarget(ctx); err != nil {
		return nil, err
	}
	if err := m.checkSource(ctx); err != nil {
		return nil, err
	}
	if err := m.wrapKey(ctx); err != nil {
		return nil, fmt.Errorf("the target: %w", err)
	}
	m.options.Progress("Copying")
	if err := m.fill(ctx); err != nil {
		return nil, err
	}
	m.options.Progress("Verifying the copy")
	report, err := m.check(ctx, m.options.References, m.faults)
	if err != nil {
		return nil, err
	}
	if m.options.KeepSource {
		err = m.compare(ctx)
	} else {
		err = m.handOver(ctx, func(header *storev1.StoreHeader) { header.MovedTo = m.config.Place() }, m.compare)
	}
	if err != nil {
		return nil, err
	}
	return report, m.finish(ctx)
}

func (m *migration) openTarget(ctx context.Context) error {
	if m.options.KeepSource && m.keepsClaim() {
		return problem.New(problem.Invalid, "two stores can't share %s, as each would collect the other's blobs: with --keep-source, give --to-blob-store", m.config.Objects)
	}
	if err := m.target.connect(ctx, m.config); err != nil {
		return fmt.Errorf("the target: %w", err)
	}
	earlier, occupied, err := m.occupant(ctx)
	if err != nil {
		return fmt.Errorf("the target: %w", err)
	}
	if occupied {
		return problem.New(problem.Exists, "%s already holds a store, and a migration replaces none: name an empty target", m.config.Place())
	}
	if !m.keepsClaim() {
		rehome(m.header, m.config, earlier)
	}
	return nil
}

// wrapKey gives the target its data key, under its root key. Where that is missing
// it becomes the source's, or a new one along with a new data key.
func (m *migration) wrapKey(ctx context.Context) error {
	root, err := m.from.readRootKey(ctx)
	if err != nil {
		return err
	}
	key, err := dataKey(m.found, root)
	if err != nil {
		return err
	}
	text := root.text
	if m.target.sealer = m.source.sealer; m.options.NewDataKey {
		key, text = newKey(), newKeyText()
		if m.target.sealer, err = newSealer(key); err != nil {
			return err
		}
	}
	if root, err = m.config.rootKeyOr(ctx, text); err != nil {
		return err
	}
	m.header.WrappedKey, m.header.SpareKeys = root.seal(headerKind, m.header.GetId(), key), nil
	return nil
}

// handOver changes the source's header so that no server starts on it as before.
// It takes that back if one has come meanwhile, or if unchanged fails.
func (m *migration) handOver(ctx context.Context, change func(*storev1.StoreHeader), unchanged func(context.Context) error) error {
	err := m.source.changeHeader(ctx, func(header *storev1.StoreHeader) error {
		if header.GetEpoch() != m.found.GetEpoch() || header.GetMovedTo() != m.found.GetMovedTo() || header.GetBlobClaim() != m.found.GetBlobClaim() {
			return problem.New(problem.Storage, "the source's header was changed meanwhile: stop what uses it, and run this again")
		}
		change(header)
		return nil
	})
	if err != nil {
		return err
	}
	if err = m.source.checkUnattended(ctx, m.from.Place()); err == nil {
		err = unchanged(ctx)
	}
	if err == nil {
		return nil
	}
	return errors.Join(err, m.source.changeHeader(context.WithoutCancel(ctx), func(header *storev1.StoreHeader) error {
		header.MovedTo, header.BlobStore, header.BlobClaim = "", m.found.GetBlobStore(), m.found.GetBlobClaim()
		return nil
	}))
}
