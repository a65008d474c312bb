package present

import (
	"testing"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

func TestSkewOfARevisionThatTheSpreadHasNotSeen(t *testing.T) {
	at := func(version string) *flotillav1.Revision {
		return &flotillav1.Revision{Release: &flotillav1.ReleaseRef{Cluster: "a"}, Chart: &flotillav1.ChartSummary{Name: "web", Version: version}}
	}
	spread := NewSpread([]*flotillav1.Revision{at("1.0.0"), at("1.2.0")}, []*flotillav1.Cluster{{Name: "a"}})
	for version, want := range map[string]string{"1.1.0": "behind", "1.2.0": "newest", "1.3.0": "newest"} {
		if got, _ := spread.Skew(at(version)); got != want {
			t.Errorf("%s is %s, want %s", version, got, want)
		}
	}
}
