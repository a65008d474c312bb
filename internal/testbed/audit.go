package testbed

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const auditLog = "audit.log"

// Each request is logged as it arrives: by the time its client has an answer it
// is in the log, and so is a watch that is still open. A write is logged again
// with its outcome and, if it may create a Job or a Pod, with its answer.
const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [ResponseStarted, Panic]
omitManagedFields: true
rules:
  - level: None
    users: [system:apiserver, ` + systemUser + `]
  - level: RequestResponse
    verbs: [create, patch]
    resources: [{group: batch, resources: [jobs]}, {group: "", resources: [pods]}]
  - level: Metadata
    verbs: [create, update, patch, delete]
  - level: Metadata
    omitStages: [ResponseComplete]
`

// Request is one request that the API server received.
type Request struct {
	// Verb is Kubernetes's: get, list, watch, create, update, patch or delete.
	Verb      string `json:"verb"`
	URI       string `json:"requestURI"`
	UserAgent string `json:"userAgent"`
}

// Writes reports whether the request asked for a change; a dry run doesn't. Nor
// do Flotilla's Events, which tell of refusals too, and come when they will.
func (r Request) Writes() bool {
	return !strings.HasPrefix(r.UserAgent, "flotilla-events/") &&
		r.Verb != "get" && r.Verb != "list" && r.Verb != "watch" && !strings.Contains(r.URI, "dryRun=")
}

func (c *Cluster) enableAudit() error {
	const policy = "audit-policy.yaml"
	c.apiArgs = append(c.apiArgs,
		"--audit-policy-file="+c.path(policy), "--audit-log-path="+c.path(auditLog), "--audit-log-maxsize=100000")
	return errors.Join(c.write(policy, auditPolicy), c.write(auditLog, ""))
}

// AuditMark is a position in the audit log. Zero is the cluster's start.
type AuditMark int64

// Mark returns the present position, for Requests. It needs [Options.Audit].
func (c *Cluster) Mark() (AuditMark, error) {
	info, err := os.Stat(c.path(auditLog))
	if err != nil {
		return 0, fmt.Errorf("no audit log, set Options.Audit: %w", err)
	}
	return AuditMark(info.Size()), nil
}

// Requests returns, in order, the requests since a mark whose user agent starts
// with the given prefix. The control plane's own are never among them.
func (c *Cluster) Requests(since AuditMark, userAgent string) (requests []Request, err error) {
	err = c.readAudit(since, func(event auditEvent) {
		if event.Stage == "RequestReceived" && strings.HasPrefix(event.UserAgent, userAgent) {
			requests = append(requests, event.Request)
		}
	})
	return requests, err
}

// Created returns the Jobs and Pods that were created since a mark, other than
// by the control plane. Each is logged just after its creator is answered.
func (c *Cluster) Created(since AuditMark) (created []metav1.ObjectMeta, err error) {
	err = c.readAudit(since, func(event auditEvent) {
		if event.ResponseStatus.Code == http.StatusCreated && event.Writes() && event.Level == "RequestResponse" {
			created = append(created, event.ResponseObject.Metadata)
		}
	})
	return created, err
}

// Change is a write that succeeded.
type Change struct {
	// Verb is create, update or delete, whichever request brought that about.
	Verb   string
	Object Object
}

// Object is where the API server keeps an object.
type Object struct{ APIGroup, APIVersion, Resource, Namespace, Name string }

// Changes is like Requests, but each is logged just after its client is answered.
func (c *Cluster) Changes(since AuditMark, userAgent string) (changes []Change, err error) {
	err = c.readAudit(since, func(event auditEvent) {
		switch code := event.ResponseStatus.Code; {
		case code/100 != 2 || !event.Writes() || !strings.HasPrefix(event.UserAgent, userAgent):
		case code == http.StatusCreated:
			changes = append(changes, Change{"create", event.ObjectRef})
		case event.Verb == "delete":
			changes = append(changes, Change{"delete", event.ObjectRef})
		default:
			changes = append(changes, Change{"update", event.ObjectRef})
		}
	})
	return changes, err
}

type auditEvent struct {
	Request
	Stage, Level   string
	ObjectRef      Object
	ResponseStatus struct{ Code int }
	ResponseObject struct{ Metadata metav1.ObjectMeta }
}

func (c *Cluster) readAudit(since AuditMark, each func(auditEvent)) error {
	log, err := os.Open(c.path(auditLog))
	if err != nil {
		return fmt.Errorf("no audit log, set Options.Audit: %w", err)
	}
	defer log.Close()

	// Start a byte early and drop through the first newline, in case the mark
	// was taken while a line was being written.
	if _, err := log.Seek(max(0, int64(since)-1), io.SeekStart); err != nil {
		return err
	}
	for reader, skip := bufio.NewReader(log), since > 0; ; skip = false {
		line, err := reader.ReadBytes('\n')
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case skip:
			continue
		}
		var event auditEvent
		if err := json.Unmarshal(line, &event); err != nil {
			return fmt.Errorf("read the audit log: %w", err)
		}
		each(event)
	}
}
