package chart

import "github.com/flotilla-sh/flotilla/pkg/problem"

// Input past one of these limits is refused with the reason problem.Limit.
const (
	// MaxArchiveBytes bounds a chart's archive.
	MaxArchiveBytes = 100 << 20
	// MaxUnpackedBytes bounds the files of a chart and all its subcharts together.
	MaxUnpackedBytes = 128 << 20
	// MaxFiles bounds the entries of an archive and all those within it together.
	MaxFiles = 20_000
	// MaxNesting bounds the levels of subcharts below a chart.
	MaxNesting = 10
	// MaxSubcharts bounds the subcharts at all levels, each counted once per alias.
	MaxSubcharts = 5000
	// MaxValuesBytes bounds a user's values, as JSON, and each values.yaml.
	MaxValuesBytes = 32 << 20
	// MaxManifestBytes bounds the output of all templates together.
	MaxManifestBytes = 64 << 20
)

func tooLarge(what string, limit int) error {
	return problem.New(problem.Limit, "%s is over the limit of %d MiB", what, limit>>20)
}
