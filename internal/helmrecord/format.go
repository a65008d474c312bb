package helmrecord

import (
	"encoding/json"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
)

// chartHead is the part of a record's chart that differs between revisions.
type chartHead struct {
	Metadata json.RawMessage `json:"metadata"`
	Values   json.RawMessage `json:"values"`
}

type body struct {
	Name        string          `json:"name"`
	Namespace   string          `json:"namespace"`
	Version     int32           `json:"version"`
	Config      json.RawMessage `json:"config,omitempty"`
	Manifest    string          `json:"manifest,omitempty"`
	ApplyMethod string          `json:"apply_method"`
}

type outcome struct {
	Hooks []hook `json:"hooks,omitempty"`
	Info  info   `json:"info"`
}

type info struct {
	FirstDeployed    instant `json:"first_deployed,omitzero"`
	LastDeployed     instant `json:"last_deployed,omitzero"`
	Deleted          instant `json:"deleted,omitzero"`
	Description      string  `json:"description,omitempty"`
	Status           string  `json:"status"`
	RollbackRevision int32   `json:"rollback_revision,omitempty"`
	Notes            string  `json:"notes,omitempty"`
}

type hook struct {
	Name              string   `json:"name,omitempty"`
	Kind              string   `json:"kind,omitempty"`
	Path              string   `json:"path,omitempty"`
	Manifest          string   `json:"manifest,omitempty"`
	Events            []string `json:"events,omitempty"`
	LastRun           hookRun  `json:"last_run"`
	Weight            int32    `json:"weight,omitempty"`
	DeletePolicies    []string `json:"delete_policies,omitempty"`
	OutputLogPolicies []string `json:"output_log_policies,omitempty"`
}

type hookRun struct {
	StartedAt   instant `json:"started_at,omitzero"`
	CompletedAt instant `json:"completed_at,omitzero"`
	Phase       string  `json:"phase"`
}

// instant is a time that may be absent, which Helm 3 writes as "".
type instant struct {
	time.Time
}

func (i *instant) UnmarshalJSON(data []byte) error {
	if string(data) == `""` {
		return nil
	}
	return i.Time.UnmarshalJSON(data)
}

func instantOf(t *timestamppb.Timestamp) instant {
	if t == nil {
		return instant{}
	}
	return instant{t.AsTime()}
}

func (i instant) timestamp() *timestamppb.Timestamp {
	if i.IsZero() {
		return nil
	}
	return timestamppb.New(i.Time)
}
