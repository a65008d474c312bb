package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/flotilla-sh/flotilla/cli/internal/source"
	"github.com/flotilla-sh/flotilla/pkg/installer"
)

// setupFlags are those of the commands that install the server or an agent.
type setupFlags struct {
	kube    kubeTarget
	timeout time.Duration
	wait    bool

	// chart has the flags that give the chart's values. Only those that are set
	// count, so an upgrade keeps the rest as they were.
	chart   *pflag.FlagSet
	setters []func(values map[string]any) error
	values  source.ValuesOptions
}

// newSetupFlags has the flags that both charts have.
func newSetupFlags(program string) *setupFlags {
	f := &setupFlags{chart: pflag.NewFlagSet("", pflag.ContinueOnError)}
	f.values.AddFlags(f.chart)
	bind(f, f.chart.String, "service-account", "serviceAccount.name", "run as this account of yours, which gets no roles and is never deleted")
	// Commands on releases have these flags too, with other meanings.
	f.chart.VisitAll(func(flag *pflag.Flag) { markTypedOnly(f.chart, flag.Name) })

	bindAs(f, f.chart.String, "image", "image", fmt.Sprintf("image, as REPOSITORY[:TAG][@DIGEST]; without a tag it follows the CLI's version (default localhost/%s)", program), splitImage)
	bind(f, f.chart.String, "image-pull-policy", "image.pullPolicy", "Always, IfNotPresent or Never (default IfNotPresent)")
	bind(f, f.chart.StringSlice, "image-pull-secret", "imagePullSecrets", "Secret with the registry's credentials (repeatable)")
	bind(f, f.chart.Int64, "replicas", "replicas", "number of Pods (default 1)")
	return f
}

func (f *setupFlags) add(flags *pflag.FlagSet, contextUsage string) {
	flags.AddFlagSet(f.chart)
	f.kube.add(flags, contextUsage)
	flags.DurationVar(&f.timeout, "timeout", defaultTimeout, "how long to wait")
	flags.BoolVar(&f.wait, "wait", true, "wait until it is ready")
	markTypedOnly(flags, "wait")
}

// bind defines a flag that sets the value at a dotted path.
func bind[T any](f *setupFlags, define func(string, T, string) *T, name, path, usage string) {
	bindAs(f, define, name, path, usage, func(value T) (any, error) {
		if texts, ok := any(value).([]string); ok {
			return listOf(texts), nil
		}
		return value, nil
	})
}

func listOf(texts []string) []any {
	list := []any{}
	for _, text := range texts {
		list = append(list, strings.TrimSpace(text))
	}
	return list
}

// bindAs is bind with a conversion. A table is merged into what is at the path.
func bindAs[T any](f *setupFlags, define func(string, T, string) *T, name, path, usage string, convert func(T) (any, error)) {
	var zero T
	given := define(name, zero, usage)
	f.setters = append(f.setters, func(values map[string]any) error {
		if !f.chart.Changed(name) {
			return nil
		}
		value, err := convert(*given)
		if table, ok := value.(map[string]any); ok {
			for key, value := range table {
				err = cmp.Or(err, unstructured.SetNestedField(values, value, path, key))
			}
		} else if err == nil {
			err = unstructured.SetNestedField(values, value, strings.Split(path, ".")...)
		}
		if err != nil {
			return fmt.Errorf("--%s: %w", name, err)
		}
		return nil
	})
}

// splitImage sets all three parts, so that none is left from an earlier image.
func splitImage(image string) (any, error) {
	repository, digest, _ := strings.Cut(image, "@")
	var tag string
	if colon := strings.LastIndex(repository, ":"); colon > strings.LastIndex(repository, "/") {
		repository, tag = repository[:colon], repository[colon+1:]
	}
	if repository == "" || strings.Contains(image, "://") || strings.HasSuffix(image, ":") || strings.HasSuffix(image, "@") {
		return nil, fmt.Errorf("%.200q is not of the form REPOSITORY[:TAG][@DIGEST]", image)
	}
	return map[string]any{"repository": repository, "tag": tag, "digest": digest}, nil
}

// setupOptions returns the installer's options, in which flags win over --set and files.
func (a *app) setupOptions(ctx context.Context, f *setupFlags) (installer.Options, error) {
	if f.timeout <= 0 {
		return installer.Options{}, errors.New("--timeout must be above zero")
	}
	values, err := f.values.Merge(ctx, a.helm, a.stdin)
	for _, set := range f.setters {
		if err == nil {
			err = set(values)
		}
	}
	return installer.Options{Namespace: a.ownNamespace(), Values: values, Progress: a.waitingFor()}, err
}

// waitingFor returns a teller of obstacles that repeats none.
func (a *app) waitingFor() func(string) {
	var told []string
	return func(obstacle string) {
		if !slices.Contains(told, obstacle) {
			told = append(told, obstacle)
			a.tell("Waiting: %s", obstacle)
		}
	}
}

// firstTyped returns a flag of the chart that the command line sets, or "".
func (a *app) firstTyped(f *setupFlags) (name string) {
	f.chart.VisitAll(func(flag *pflag.Flag) {
		if name == "" && a.typed[flag.Name] {
			name = flag.Name
		}
	})
	return name
}

// settle waits as the flags say, and passes on the installation's warnings.
func (a *app) settle(ctx context.Context, f *setupFlags, installation *installer.Installation) error {
	if status, err := installation.Status(ctx); err == nil {
		a.warn(status.Warnings...)
	}
	if !f.wait {
		return nil
	}
	return installation.Wait(ctx)
}
