package command

import (
	"fmt"
	"testing"
)

func TestIgnoreRulesAreReadAsTyped(t *testing.T) {
	for text, want := range map[string]string{
		"spec.replicas":                           "||[spec.replicas]",
		"data":                                    "||[data]",
		"Secret":                                  "Secret||[]",
		"configmap/app.conf":                      "configmap|app.conf|[]",
		"Deployment/web:spec.replicas":            "Deployment|web|[spec.replicas]",
		"*/web:metadata.labels":                   "|web|[metadata.labels]",
		"ClusterRole/system:web:":                 "ClusterRole|system:web|[]",
		"ClusterRole/system:web:rules":            "ClusterRole|system:web|[rules]",
		`metadata.annotations["example.com/a:b"]`: `||[metadata.annotations["example.com/a:b"]]`,
	} {
		rule := parseIgnoreRule(text)
		if got := fmt.Sprintf("%s|%s|%s", rule.GetKind(), rule.GetName(), rule.GetPaths()); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
	refuses(t, "with dots", "install", "web", "chart", "--drift-ignore", "/spec/replicas")
	refuses(t, "off, warn, correct", "upgrade", "web", "chart", "--drift", "fix")
}
