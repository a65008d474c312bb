package apply

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// The refusals that a dry run foretells for certain.
var (
	ErrUnknownField  = errors.New("unknown field")
	ErrImmutable     = errors.New("an immutable field changed")
	ErrFieldConflict = errors.New("another manager has changed")
)

// ErrInvalid is wrapped by the refusal of an object that could not be created either.
var ErrInvalid = errors.New("invalid")

// Kubernetes has no codes for these refusals, only words.
var (
	undeclaredPattern = regexp.MustCompile(`(?m)(?:^\s*|: )(\.[^\n]*?): field not declared in schema|unknown field "([^"]+)"`)
	duplicatePattern  = regexp.MustCompile(`(?m)(?:^\s*|: )(\.[^\n]*?: duplicate entries for key [^\n]*)`)
	mistypedPattern   = regexp.MustCompile(`(?m)(?:^\s*|: )\.([^\n]*?): expected (string|numeric|boolean|list|map)\b`)
	immutablePattern  = regexp.MustCompile(`(?i)immutable|(may|can|must) ?not (be )?(change|modif|update)|updates to .* are forbidden`)
)

// longestValue bounds a value quoted in a refusal, which may be a whole Pod template.
const longestValue = 120

func statusOf(err error) metav1.Status {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return status.ErrStatus
	}
	return metav1.Status{}
}

func messageOf(err error) string { return statusOf(err).Message }

func causesOf(err error) []metav1.StatusCause {
	if details := statusOf(err).Details; details != nil {
		return details.Causes
	}
	return nil
}

// illTyped reports whether an apply's content does not fit the kind's schema.
func illTyped(err error) bool {
	return strings.HasPrefix(messageOf(err), "failed to create typed patch object")
}

func unknownFields(err error) (paths []string) {
	if illTyped(err) || apierrors.IsBadRequest(err) && strings.Contains(messageOf(err), "strict decoding error") {
		for _, match := range undeclaredPattern.FindAllStringSubmatch(messageOf(err), -1) {
			paths = append(paths, strings.TrimPrefix(match[1], ".")+match[2])
		}
	}
	return paths
}

// mistypedFields says what each field must be, without Kubernetes' dump of what it is.
func mistypedFields(err error) (faults []string) {
	if illTyped(err) {
		types := map[string]string{"string": "a string: quote it", "numeric": "a number, without quotes", "boolean": "true or false, without quotes", "list": "a list", "map": "a map"}
		for _, match := range mistypedPattern.FindAllStringSubmatch(messageOf(err), -1) {
			faults = append(faults, match[1]+" must be "+types[match[2]])
		}
	}
	return faults
}

func duplicateKeys(err error) (duplicates []string) {
	if illTyped(err) {
		for _, match := range duplicatePattern.FindAllStringSubmatch(messageOf(err), -1) {
			duplicates = append(duplicates, strings.TrimPrefix(match[1], "."))
		}
	}
	return duplicates
}

// clashes reports whether a refusal may be due to live fields that the chart
// lacks, which no apply removes: a default such as rollingUpdate when the strategy
// becomes Recreate, or a port that was changed by hand and so is now there twice.
// It returns the paths of those outside lists, and the fields of the faults within.
func clashes(err error, wanted map[string]any) (excluded [][]string, inLists []string) {
	if !apierrors.IsInvalid(err) || strings.Contains(messageOf(err), "denied") {
		return nil, nil
	}
	for _, cause := range causesOf(err) {
		_, fault := splitCause(cause)
		path := strings.Split(cause.Field, ".")
		value, _, _ := unstructured.NestedFieldNoCopy(wanted, path...)
		ruledOut := cause.Type == metav1.CauseTypeForbidden || strings.HasPrefix(fault, "only allowed for")
		switch {
		case immutablePattern.MatchString(fault):
			return nil, nil
		case strings.Contains(cause.Field, "["):
			inLists = append(inLists, cause.Field)
		case ruledOut && value == nil && len(path) >= 3:
			excluded = append(excluded, path)
		default:
			return nil, nil
		}
	}
	return excluded, inLists
}

// conflicts returns the fields that an apply without force would have taken.
func conflicts(err error) (taken []string) {
	for _, cause := range causesOf(err) {
		if cause.Type == metav1.CauseTypeFieldManagerConflict {
			_, rest, _ := strings.Cut(cause.Message, `"`)
			manager, _, _ := strings.Cut(rest, `"`)
			taken = append(taken, fmt.Sprintf("%s (%s)", cause.Field, manager))
		}
	}
	return taken
}

func fieldConflict(taken []string) error {
	return problem.New(problem.Conflict, "%w %s: undo that change, or pass --force-conflicts to let the chart win", ErrFieldConflict, strings.Join(taken, ", "))
}

// splitCause separates the value that a cause quotes from what is wrong with it.
func splitCause(cause metav1.StatusCause) (value, fault string) {
	rest, quotes := strings.CutPrefix(cause.Message, "Invalid value: ")
	if !quotes {
		return "", cause.Message
	}
	var raw json.RawMessage
	if json.NewDecoder(strings.NewReader(rest)).Decode(&raw) == nil {
		return string(raw), strings.TrimPrefix(rest[len(raw):], ": ")
	}
	// Older versions of Kubernetes print structures as Go does.
	if end := strings.LastIndex(rest, "}: "); end >= 0 {
		return rest[:end+1], rest[end+len("}: "):]
	}
	return "", rest
}

// explain turns the error of a write into one for the user.
func (x *write) explain(err error) error {
	subject := x.ID().String()
	if source := x.Object.GetSource(); source != "" {
		subject = source + ": " + subject
	}
	if unknown := unknownFields(err); len(unknown) > 0 {
		return problem.New(problem.Rejected, "%s: %w %s: correct or remove it, or pass --server-side=false to have it dropped, as Helm 3 did",
			subject, ErrUnknownField, strings.Join(unknown, ", "))
	}
	if mistyped := mistypedFields(err); len(mistyped) > 0 {
		return problem.New(problem.Rejected, "%s is %w: %s", subject, ErrInvalid, strings.Join(mistyped, "; "))
	}
	if taken := conflicts(err); len(taken) > 0 {
		return fmt.Errorf("%s: %w", subject, fieldConflict(taken))
	}
	if apierrors.IsInvalid(err) && len(causesOf(err)) > 0 && !strings.Contains(messageOf(err), "denied") {
		return x.explainInvalid(subject, causesOf(err))
	}
	err = kube.Problem(err, "%s", subject)
	if redacted := x.redact(err.Error()); redacted != err.Error() {
		return problem.New(problem.ReasonOf(err), "%s", redacted)
	}
	return err
}

func (x *write) explainInvalid(subject string, causes []metav1.StatusCause) error {
	var immutable, others []string
	for _, cause := range causes {
		value, fault := splitCause(cause)
		// The fault of a Pod's update goes on with a diff.
		fault, _, _ = strings.Cut(fault, "\n")
		line := fmt.Sprintf("%s: %s", cause.Field, fault)
		if value != "" && len(value) <= longestValue && !x.secret() {
			line = fmt.Sprintf("%s: %s: %s", cause.Field, value, fault)
		}
		if x.Live != nil && immutablePattern.MatchString(fault) {
			immutable = append(immutable, line)
		} else {
			others = append(others, line)
		}
	}
	text := x.redact(strings.Join(slices.Concat(immutable, others), "; "))
	switch precious := x.precious(); {
	case len(immutable) == 0:
		return problem.New(problem.Rejected, "%s is %w: %s", subject, ErrInvalid, text)
	case len(others) > 0:
		return problem.New(problem.Rejected, "%s: %w, and the object is %w besides: %s", subject, ErrImmutable, ErrInvalid, text)
	case precious != "":
		return problem.New(problem.Rejected, "%s: %w: %s; change it back, or delete the object yourself: it is never recreated, as %s", subject, ErrImmutable, text, precious)
	default:
		return problem.New(problem.Rejected, "%s: %w: %s; change it back, or pass --recreate-immutable to delete the object and create it again", subject, ErrImmutable, text)
	}
}

// precious says why an object is never recreated, if it isn't.
func (r *Request) precious() string {
	switch id := r.ID(); {
	case id.IsCRD(), id.Group == "" && slices.Contains([]string{"Namespace", "PersistentVolume", "PersistentVolumeClaim"}, id.Kind):
		return "what it holds would go with it"
	case r.Live != nil && manifest.Kept(r.Live):
		return "its resource policy is keep"
	default:
		return ""
	}
}
