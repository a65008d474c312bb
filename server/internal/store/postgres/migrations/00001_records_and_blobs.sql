-- +goose Up
-- bytea holds any bytes and sorts bytewise, whatever the database's encoding and locale.
CREATE TABLE flotilla_records (
    kind      text COLLATE "C" NOT NULL,
    key       bytea NOT NULL,
    version   text  NOT NULL,
    cluster   bytea NOT NULL,
    namespace bytea NOT NULL,
    state     bytea NOT NULL,
    value     bytea,
    PRIMARY KEY (kind, key)
) WITH (fillfactor = 80); -- Room for updates in place, which touch no index.
-- Partial, so that a write pays only for the fields that its record sets.
CREATE INDEX flotilla_records_by_cluster ON flotilla_records (kind, cluster, key) WHERE cluster <> '';
CREATE INDEX flotilla_records_by_state ON flotilla_records (kind, state, key) WHERE state <> '';

CREATE TABLE flotilla_blobs (
    key  text COLLATE "C" PRIMARY KEY,
    data bytea
);

-- What is encrypted doesn't compress.
ALTER TABLE flotilla_records ALTER value SET STORAGE EXTERNAL;
ALTER TABLE flotilla_blobs ALTER data SET STORAGE EXTERNAL;
