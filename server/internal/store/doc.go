// Package store is the server's durable state: typed tables of records that
// change by compare-and-swap, and immutable blobs addressed by digest.
//
// Everything is encrypted here, above the drivers, under a data key that the
// store's header holds wrapped by the root key. A backend sees only kinds, keys
// and index fields, so those must never hold a secret. The crd driver also shows
// the number and status of each release's latest revision.
//
// ErrNotFound, ErrExists and ErrConflict are outcomes for the caller to branch on.
// A failure of the backend, or damage, is a problem.Storage; a write that failed
// so may still have happened.
package store
