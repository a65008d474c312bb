package command

import (
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// tillerFlags say where Helm 2 kept its releases.
type tillerFlags struct {
	wanted          bool
	namespace, kind string
}

func (f *tillerFlags) add(flags *pflag.FlagSet) {
	flags.BoolVar(&f.wanted, "from-tiller", false, "take the history from Helm 2's Tiller")
	flags.StringVar(&f.namespace, "tiller-namespace", "kube-system", "namespace in which Tiller kept its records")
	flags.StringVar(&f.kind, "tiller-storage", "configmap", "what Tiller kept its records in: configmap or secret")
}

func (f *tillerFlags) check(flags *pflag.FlagSet) error {
	switch {
	case !f.wanted && (flags.Changed("tiller-namespace") || flags.Changed("tiller-storage")):
		return errors.New("--tiller-namespace and --tiller-storage need --from-tiller")
	case f.kind != "configmap" && f.kind != "secret":
		return fmt.Errorf("unknown --tiller-storage %q: use configmap or secret", f.kind)
	}
	return nil
}

func (f *tillerFlags) storage() *flotillav1.TillerStorage {
	if !f.wanted {
		return nil
	}
	return &flotillav1.TillerStorage{Namespace: f.namespace, Secrets: f.kind == "secret"}
}
