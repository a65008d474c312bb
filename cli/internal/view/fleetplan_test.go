package view

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/russross/blackfriday/v2"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

var planTime = time.Date(2026, 1, 2, 3, 0, 0, 0, time.UTC)

func clusterNames(prefix string, n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprint(prefix, "-", i+1))
	}
	return names
}

func changed(path, before, after string) *flotillav1.FieldDiff {
	return &flotillav1.FieldDiff{Path: path, Before: &before, After: &after}
}

func diffOf(action flotillav1.Action, kind, name string, fields ...*flotillav1.FieldDiff) *flotillav1.ObjectDiff {
	return &flotillav1.ObjectDiff{Ref: &flotillav1.ObjectRef{Kind: kind, Namespace: "edge", Name: name}, Action: action, Fields: fields}
}

func upgradeOf(clusters []string, objects ...*flotillav1.ObjectDiff) *flotillav1.PlanGroup {
	chart := &flotillav1.ChartSummary{Name: "web", Version: "1.0.0"}
	return &flotillav1.PlanGroup{
		Namespace: "edge", Name: "web", Clusters: clusters, Outcome: planChange, Verb: flotillav1.Verb_VERB_UPGRADE, FromChart: chart, ToChart: chart, Objects: objects,
	}
}

func planWith(groups ...*flotillav1.PlanGroup) *flotillav1.Plan {
	return &flotillav1.Plan{Id: "p-81", Expires: timestamppb.New(planTime.Add(24 * time.Hour)), Groups: groups}
}

func shown(t *testing.T, format Format, show func(*Printer) error) string {
	t.Helper()
	var out strings.Builder
	if err := show(&Printer{Out: &out, Format: format, Terminal: true, Now: func() time.Time { return planTime }}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func shownPlan(t *testing.T, format Format, plan *flotillav1.Plan, full bool) string {
	return shown(t, format, func(p *Printer) error { return p.FleetPlan(plan, full, "") })
}

func TestASmallPlanIsShownWhole(t *testing.T) {
	const updated = flotillav1.Action_ACTION_UPDATED
	image := changed("spec.containers[name=web].image", `"web:1.14"`, `"web:1.15"`)
	plan := planWith(
		upgradeOf(clusterNames("eu", 70), diffOf(updated, "Deployment", "web", image, changed("spec.replicas", "2", "4"))),
		upgradeOf([]string{"us-1"},
			diffOf(updated, "ConfigMap", "web", changed(`data["a.conf"]`, `"one\ntwo\n"`, `"one\n2\n"`), changed("data.port", `"80"`, `""`)),
			diffOf(flotillav1.Action_ACTION_DELETED, "Service", "old")),
		&flotillav1.PlanGroup{Namespace: "edge", Name: "web", Clusters: []string{"shop-7"}, Outcome: planUnplanned, Problem: &flotillav1.Problem{Message: "it is offline"}},
	)
	plan.Waves = []*flotillav1.PlannedWave{
		{Wave: &flotillav1.Wave{Name: "canary", Soak: durationpb.New(15 * time.Minute)}, Clusters: []string{"us-1"}},
		{Wave: &flotillav1.Wave{Name: "rest", Approval: true, Parallel: 5}, Clusters: clusterNames("eu", 70)},
	}
	const want = `Plan p-81: 72 clusters, 2 distinct diffs, expires in 24h
  70 clusters  ~ Deployment/web  image 1.14 → 1.15, replicas 2 → 4
   1 cluster   upgrade: 1 to update, 1 to delete  (us-1)
   1 unplanned shop-7: it is offline

edge/web on eu-1, eu-2, eu-3, eu-4, eu-5, eu-6 and 64 more: upgrade, chart web-1.0.0
  ~ Deployment edge/web
      ~ spec.containers[name=web].image: web:1.14 → web:1.15
      ~ spec.replicas: 2 → 4

edge/web on us-1: upgrade, chart web-1.0.0
  ~ ConfigMap edge/web
      ~ data["a.conf"]:
            one
          - two
          + 2
      ~ data.port: "80" → ""
  - Service edge/old (deleted)

Waves
  canary  1 cluster    us-1; soaks 15m
  rest    70 clusters  eu-1, eu-2, eu-3, eu-4, eu-5, eu-6 and 64 more; after approval; 5 at a time

To see all that is left out here: flotilla plan show p-81 --full, or flotilla ui p-81
Applying this plan leaves alone what is unplanned: plan again for that.
Next: flotilla apply p-81
`
	if got := shownPlan(t, Table, plan, false); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestALargePlanIsFolded(t *testing.T) {
	plan := planWith()
	for _, cluster := range clusterNames("shop", 1000) {
		group := upgradeOf([]string{cluster},
			diffOf(flotillav1.Action_ACTION_CREATED, "ConfigMap", "site", &flotillav1.FieldDiff{Path: "data", After: new(`{"same":"x","site":"` + cluster + `"}`)}),
			diffOf(flotillav1.Action_ACTION_DELETED, "PersistentVolumeClaim", "data"))
		for _, name := range clusterNames("part", 198) {
			group.Objects = append(group.Objects, diffOf(flotillav1.Action_ACTION_UPDATED, "Service", name, changed("metadata.labels.chart", `"web-1"`, `"web-2"`)))
		}
		plan.Groups = append(plan.Groups, group)
	}
	text := shownPlan(t, Table, plan, false)
	for part, want := range map[string]int{
		"992 more diffs, not shown; together: 992 to create, 196416 to update, 992 to delete": 1,
		"metadata.labels.chart: web-1 → web-2  (198 objects)":                                 1,
		"data.site: shop-1 → shop-2":                                                          1,
		"As in the first diff: 198 objects":                                                   shownGroups - 1,
		"- PersistentVolumeClaim edge/data":                                                   shownGroups,
	} {
		if got := strings.Count(text, part); got != want || strings.Count(text, "\n") > 100 {
			t.Fatalf("%q is there %d times, want %d, in 100 lines:\n%.8000s", part, got, want, text)
		}
	}
	plan.Groups = plan.GetGroups()[:10]
	if got := strings.Count(shownPlan(t, Table, plan, true), "web-1 → web-2"); got != 1980 {
		t.Errorf("in full, the label is there %d times", got)
	}
}

func TestMarkdownFitsInAComment(t *testing.T) {
	group := upgradeOf([]string{"a"})
	for _, name := range clusterNames("part", 3000) {
		group.Objects = append(group.Objects, diffOf(flotillav1.Action_ACTION_UPDATED, "Service", name, changed("spec.port", "1", "2")))
	}
	if text := shownPlan(t, Markdown, planWith(group), false); len(text) > 65536 || !strings.Contains(text, "--full") || !strings.Contains(text, "spec.port: 1 → 2") {
		t.Errorf("%d bytes:\n%.2000s", len(text), text)
	}
}

func TestUsersTextIsOnlyCodeInMarkdown(t *testing.T) {
	const text = "`` MARK </details> [MARK](x) @MARK\n```\n# MARK\n````\n`"
	value, _ := json.Marshal(text)
	group := upgradeOf([]string{text}, diffOf(flotillav1.Action_ACTION_UPDATED, text, text, changed(text, `"a"`, string(value))))
	group.Name, group.Warnings, group.ToChart.Version = text, []string{text}, text
	plan := planWith(group)
	plan.Waves = []*flotillav1.PlannedWave{{Wave: &flotillav1.Wave{Name: text}, Clusters: group.GetClusters()}}
	asCode := 0
	page := shownPlan(t, Markdown, plan, false)
	blackfriday.New(blackfriday.WithExtensions(blackfriday.CommonExtensions)).Parse([]byte(page)).Walk(func(node *blackfriday.Node, _ bool) blackfriday.WalkStatus {
		if node.Type == blackfriday.Code || node.Type == blackfriday.CodeBlock {
			asCode += strings.Count(string(node.Literal), "MARK")
		}
		return blackfriday.GoToNext
	})
	if all := strings.Count(page, "MARK"); asCode != all || all == 0 {
		t.Errorf("%d of %d are code:\n%s", asCode, all, page)
	}
}

func TestPlansAndRolloutsDoNotSteerATerminal(t *testing.T) {
	plan, r := filled(&flotillav1.Plan{}), filled(&flotillav1.Rollout{})
	value, _ := json.Marshal([]any{hostile, map[string]string{hostile: hostile + "\n"}})
	plan.Groups = append(plan.Groups, filled(&flotillav1.PlanGroup{}))
	plan.Groups[1].Outcome = planChange
	plan.Groups[1].Objects[0].Fields[0].After = new(string(value))
	r.Targets[0].State = flotillav1.TargetState_TARGET_STATE_FAILED
	var out strings.Builder
	for _, format := range []Format{Table, JSON, YAML, Markdown} {
		out.WriteString(shownPlan(t, format, plan, false))
		out.WriteString(shown(t, format, func(p *Printer) error { return p.Rollout(r, true) }))
		out.WriteString(shown(t, format, func(p *Printer) error { return p.Rollouts([]*flotillav1.Rollout{r}) }))
	}
	progress := NewRolloutProgress(ProgressOptions{Out: &out})
	progress.Show(&flotillav1.Rollout{})
	progress.Show(r)
	progress.Close()
	if strings.ContainsAny(out.String(), "\x1b\x07\r\u009b\u202e") {
		t.Errorf("%q", &out)
	}
}

func TestAPlanSaysWhatIsLeftToDo(t *testing.T) {
	offline := &flotillav1.PlanGroup{Name: "web", Clusters: []string{"us-1"}, Outcome: planUnplanned}
	if got := shownPlan(t, Table, planWith(offline), false); !strings.HasPrefix(got, "Plan p-81: 1 cluster, 1 unplanned\n") || !strings.Contains(got, "Plan again") {
		t.Errorf("with no cluster compared:\n%s", got)
	}
	got := shown(t, Table, func(p *Printer) error { return p.FleetPlan(planWith(upgradeOf([]string{"us-1"})), false, "r-81") })
	if !strings.Contains(got, ", applied\n") || !strings.HasSuffix(got, "Next: flotilla rollout status r-81\n") {
		t.Errorf("once applied:\n%s", got)
	}
}
