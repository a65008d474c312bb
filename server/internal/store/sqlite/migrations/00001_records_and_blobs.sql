-- +goose Up
CREATE TABLE records (
    kind      TEXT NOT NULL,
    key       TEXT NOT NULL,
    version   TEXT NOT NULL,
    cluster   TEXT NOT NULL,
    namespace TEXT NOT NULL,
    state     TEXT NOT NULL,
    value     BLOB
) STRICT;
CREATE UNIQUE INDEX records_by_key ON records (kind, key);
-- Partial, so that a write pays only for the fields that its record sets.
CREATE INDEX records_by_cluster ON records (kind, cluster, key) WHERE cluster != '';
CREATE INDEX records_by_state ON records (kind, state, key) WHERE state != '';

CREATE TABLE blobs (
    key  TEXT NOT NULL PRIMARY KEY,
    data BLOB
) STRICT;
