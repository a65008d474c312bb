package survey

import (
	"context"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"

	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/ready"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// An aggregated API that has no tables answers with the object.
const acceptTable = "application/json;as=Table;g=meta.k8s.io;v=v1,application/json"

// A decoder's own message could quote a Secret.
var errUnreadable = problem.New(problem.Rejected, "the cluster's answer is neither a table nor an object")

type table struct {
	rows []row
	// more is set if the request's limit left rows out.
	more bool
}

// row is an object, and what kubectl prints of it without -o wide.
type row struct {
	columns, cells []string
	object         *unstructured.Unstructured
}

func readTable(ctx context.Context, client *kube.Client, request *rest.Request, include metav1.IncludeObjectPolicy) (table, error) {
	body, err := client.Read(ctx, request.SetHeader("Accept", acceptTable).Param("includeObject", string(include)))
	if err != nil {
		return table{}, err
	}
	var served metav1.Table
	if json.Unmarshal(body, &served) != nil || served.Kind != "Table" || !strings.HasPrefix(served.APIVersion, metav1.GroupName+"/") {
		return plainTable(body)
	}
	t := table{more: served.Continue != ""}
	for _, entry := range served.Rows {
		r := row{object: &unstructured.Unstructured{}}
		if r.object.UnmarshalJSON(entry.Object.Raw) != nil {
			return table{}, errUnreadable
		}
		for i, column := range served.ColumnDefinitions {
			if column.Priority != 0 {
				continue
			}
			var cell string
			if i < len(entry.Cells) && entry.Cells[i] != nil {
				cell = fmt.Sprint(entry.Cells[i])
			}
			r.columns, r.cells = append(r.columns, ready.Clean(strings.ToUpper(column.Name))), append(r.cells, ready.Clean(cell))
		}
		t.rows = append(t.rows, r)
	}
	return t, nil
}

func plainTable(body []byte) (table, error) {
	object := &unstructured.Unstructured{}
	if object.UnmarshalJSON(body) != nil || object.GetName() == "" {
		return table{}, errUnreadable
	}
	age := "<unknown>"
	if created := object.GetCreationTimestamp(); !created.IsZero() {
		age = duration.HumanDuration(time.Since(created.Time))
	}
	return table{rows: []row{{columns: []string{"NAME", "AGE"}, cells: []string{ready.Clean(object.GetName()), age}, object: object}}}, nil
}
