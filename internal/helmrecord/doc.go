// Package helmrecord reads and writes a release in the form that Helm keeps in
// a Secret, base64(gzip(JSON)), without Helm's SDK.
//
// A gzip file may be a series of members, which a reader sees as one stream.
// Flotilla writes three, so that nothing is compressed twice: the chart's
// files, which revisions share; the revision's body; and its outcome, which
// only the executor knows and which is all that changes when a later revision
// supersedes it.
package helmrecord
