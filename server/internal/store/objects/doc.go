// Package objects keeps a store's blobs in S3, Google Cloud Storage, Azure Blob
// Storage or OpenStack Swift, under one prefix of a container that exists.
//
// The providers' libraries only carry requests. Timeouts, retries and the wording
// of failures are here, and so are the same for all. No library searches for a
// credential, which would call a metadata service, unless the operator asks for it.
package objects
