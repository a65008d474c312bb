package fleet

import (
	"os"
	"path/filepath"
)

// ValuesArgs returns the arguments that pass a chart the values it can't do
// without: the file NAME.values.yaml beside the chart NAME, if there is one.
func ValuesArgs(chart string) []string {
	values := filepath.Clean(chart) + ".values.yaml"
	if _, err := os.Stat(values); err != nil {
		return nil
	}
	return []string{"-f", values}
}
