package command

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/flotilla-sh/flotilla/cli/internal/fleetfile"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// strategyFlags say how a plan is rolled out.
type strategyFlags struct {
	waves    waveList
	soak     time.Duration
	approval bool
	parallel int32
	budget   fleetfile.Budget
	// all is the command's flags, to ask which are set.
	all *pflag.FlagSet
}

func (f *strategyFlags) addStrategy(flags *pflag.FlagSet) {
	f.all = flags
	flags.Var(&f.waves, "wave", "a wave, as [NAME:]SELECTOR, [NAME:]COUNT or [NAME:]PERCENT%; the clusters left over make a last one (repeatable)")
	flags.DurationVar(&f.soak, "soak", 0, "how long each --wave must stay ready before the next begins")
	flags.BoolVar(&f.approval, "approval", false, "begin each wave after the first only after flotilla rollout approve; without waves, the only one")
	flags.Int32Var(&f.parallel, "parallel", 10, "how many clusters the rollout changes at once")
	flags.Var(&f.budget, "failure-budget", "how many clusters may fail before the rollout halts, such as 2 or 5%")
}

func (f *strategyFlags) checkStrategy() error {
	switch {
	case f.soak < 0:
		return errors.New("--soak must not be negative")
	case f.parallel < 1:
		return errors.New("--parallel must be at least 1")
	}
	return nil
}

// strategy returns a fleet file's strategy, or an empty one, with what the flags set.
func (f *planFlags) strategy(s *flotillav1.Strategy) *flotillav1.Strategy {
	set := f.all.Changed
	if set("wave") {
		s.Waves = f.waves
	}
	if set("parallel") {
		s.Parallel = f.parallel
		for _, wave := range s.GetWaves() {
			wave.Parallel = 0
		}
	}
	if set("failure-budget") {
		s.MaxFailures, s.MaxFailuresPercent = f.budget.Count, f.budget.Percent
	}
	if set("offline") {
		s.DeferFor = f.options().GetDeferFor()
	} else if set("offline-expiry") && s.GetDeferFor() != nil {
		s.DeferFor = durationpb.New(f.expiry)
	}
	only := len(s.GetWaves()) == 0
	if only && (f.soak > 0 || f.approval) {
		s.Waves = []*flotillav1.Wave{{Name: "all"}}
	}
	for i, wave := range s.GetWaves() {
		if set("soak") {
			wave.Soak = durationpb.New(f.soak)
		}
		if set("approval") {
			wave.Approval = f.approval && (i > 0 || only)
		}
	}
	// The wave that the server makes of the clusters left over needs no approval.
	if f.approval && !only && !slices.ContainsFunc(s.GetWaves(), func(w *flotillav1.Wave) bool { return w.GetName() == "rest" }) {
		s.Waves = append(s.Waves, &flotillav1.Wave{Name: "rest", Approval: true})
	}
	return s
}

// waveList is the value of --wave.
type waveList []*flotillav1.Wave

func (l *waveList) String() string { return "" }

func (l *waveList) Type() string { return "wave" }

func (l *waveList) Set(text string) error {
	wave := &flotillav1.Wave{}
	// No selector has a colon.
	if name, rest, named := strings.Cut(text, ":"); named {
		wave.Name, text = name, rest
	}
	var err error
	if strings.Trim(text, "0123456789.-% ") == "" {
		var share fleetfile.Budget
		if share.Set(text) != nil || share == (fleetfile.Budget{}) {
			err = errors.New("use a label selector, a number of clusters, or a whole percentage from 1% to 100%")
		}
		wave.Count, wave.Percent = share.Count, share.Percent
	} else {
		wave.Selector, err = text, new(fleetfile.Selector).Set(text)
	}
	*l = append(*l, wave)
	return err
}
