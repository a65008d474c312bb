package web

import (
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/flotilla-sh/flotilla/internal/label"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func (s *site) audit(v *visit) (page, error) {
	var log struct {
		Fault    *fault
		List     *flotillav1.ListAuditEntriesResponse
		Outcomes []string
	}
	log.Outcomes = label.All[flotillav1.AuditOutcome]()
	request, err := auditRequest(v)
	if err == nil {
		log.List, err = s.API.Audit().ListAuditEntries(v.ctx, request)
	}
	if problem.Is(err, problem.Invalid) {
		log.Fault, err = faultOf(err), nil
	}
	return page{template: "audit", Title: "Audit log", Section: "audit", Data: log}, err
}

func auditRequest(v *visit) (_ *flotillav1.ListAuditEntriesRequest, err error) {
	request := &flotillav1.ListAuditEntriesRequest{
		User: v.Query("user"), Clusters: strings.Fields(v.Query("cluster")), Namespace: v.Query("namespace"), Release: v.Query("release"),
		Outcome:  flotillav1.AuditOutcome(flotillav1.AuditOutcome_value["AUDIT_OUTCOME_"+strings.ToUpper(v.Query("outcome"))]),
		PageSize: 50, PageToken: v.Query("page"),
	}
	if v.Query("outcome") != "" && request.GetOutcome() == flotillav1.AuditOutcome_AUDIT_OUTCOME_UNSPECIFIED {
		return nil, problem.New(problem.Invalid, "%.40q is not an outcome", v.Query("outcome"))
	}
	if request.Since, err = dayOf(v, "since", 0); err != nil {
		return nil, err
	}
	request.Until, err = dayOf(v, "until", 24*time.Hour-1)
	return request, err
}

// dayOf returns a moment of the day, in UTC, that a parameter names, or nil.
func dayOf(v *visit, name string, into time.Duration) (*timestamppb.Timestamp, error) {
	if v.Query(name) == "" {
		return nil, nil
	}
	day, err := time.Parse(time.DateOnly, v.Query(name))
	if err != nil {
		return nil, problem.New(problem.Invalid, "%.40q is not a date such as 2026-03-01", v.Query(name))
	}
	return timestamppb.New(day.Add(into)), nil
}
