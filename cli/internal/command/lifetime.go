package command

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

const day = 24 * time.Hour

// lifetime is a duration that may also be given in days.
type lifetime time.Duration

// lifetimeVar is pflag's DurationVar for a lifetime.
func lifetimeVar(flags *pflag.FlagSet, p *time.Duration, name string, value time.Duration, usage string) {
	*p = value
	flags.Var((*lifetime)(p), name, usage)
}

func (l *lifetime) String() string {
	if d := time.Duration(*l); d%day != 0 {
		return d.String()
	}
	return strconv.Itoa(int(time.Duration(*l)/day)) + "d"
}

func (l *lifetime) Type() string { return "duration" }

func (l *lifetime) Set(text string) error {
	d, err := time.ParseDuration(text)
	if number, ok := strings.CutSuffix(text, "d"); ok {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 16)
		d = time.Duration(days) * day
	}
	if err != nil || d < 0 {
		return errors.New("use a time such as 90m, 12h or 30d")
	}
	*l = lifetime(d)
	return nil
}
