package command

import (
	"errors"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"
)

// accountFlag is --service-account. Left out, it keeps the release's account, and
// empty it returns to the agent's default.
type accountFlag struct{ name *string }

func (f *accountFlag) add(flags *pflag.FlagSet) {
	flags.Var(f, "service-account", "act in the cluster as this service account of the release's namespace; '' for the agent's default (default the release's last)")
}

func (f *accountFlag) String() string {
	if f.name == nil {
		return ""
	}
	return *f.name
}

func (f *accountFlag) Type() string { return "string" }

func (f *accountFlag) Set(name string) error {
	if name != "" && len(validation.IsDNS1123Subdomain(name)) > 0 {
		return errors.New("give the name alone of a service account in the release's namespace")
	}
	f.name = &name
	return nil
}
