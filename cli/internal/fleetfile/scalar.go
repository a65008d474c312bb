package fleetfile

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"k8s.io/apimachinery/pkg/labels"
)

// scalar is a type that reads itself from text.
type scalar interface{ Set(text string) error }

// Duration is a time such as 90s or 1h30m.
type Duration time.Duration

// Set reads the text.
func (d *Duration) Set(text string) error {
	parsed, err := time.ParseDuration(text)
	if err != nil || parsed < 0 {
		return errors.New("use a time such as 90s, 15m or 1h30m")
	}
	*d = Duration(parsed)
	return nil
}

// proto returns nil for no time, which leaves the default to the server.
func (d Duration) proto() *durationpb.Duration {
	if d == 0 {
		return nil
	}
	return durationpb.New(time.Duration(d))
}

// Selector is a Kubernetes label selector.
type Selector string

// Set reads the text.
func (s *Selector) Set(text string) error {
	// What a template left empty must not come to mean the whole fleet.
	if strings.TrimSpace(text) == "" {
		return errors.New("a selector must not be empty")
	}
	if _, err := labels.Parse(text); err != nil {
		return fmt.Errorf("use a label selector such as env=prod,region!=eu: %w", err)
	}
	*s = Selector(text)
	return nil
}

// Budget is a number of clusters, or a percentage of them. It is also a flag's value.
type Budget struct{ Count, Percent int32 }

// Set reads the text.
func (b *Budget) Set(text string) error {
	digits, isPercent := strings.CutSuffix(text, "%")
	n, err := strconv.ParseUint(strings.TrimSpace(digits), 10, 31)
	switch {
	case err != nil, isPercent && n > 100:
		return errors.New("use a number of clusters, or a whole percentage up to 100%")
	case isPercent:
		*b = Budget{Percent: int32(n)}
	default:
		*b = Budget{Count: int32(n)}
	}
	return nil
}

func (b *Budget) String() string {
	if b.Percent > 0 {
		return fmt.Sprintf("%d%%", b.Percent)
	}
	return fmt.Sprint(b.Count)
}

// Type implements pflag.Value.
func (b *Budget) Type() string { return "number" }
