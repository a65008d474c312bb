// Package settings gives every flag two more sources: a FLOTILLA_* variable and
// a key in a config file. The flag wins, then the variable, then the file.
package settings

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"
)

// Resolve sets each flag that the command line left alone from the environment
// or from the YAML file, which may be "". A key of the file must name one of
// the flags, or be one that alsoKnown accepts; alsoKnown may be nil.
func Resolve(flags *pflag.FlagSet, file string, alsoKnown func(key string) bool) error {
	v := newViper()
	if file != "" {
		v.SetConfigFile(file)
		v.SetConfigType("yaml")
		if err := v.ReadInConfig(); err != nil {
			return fmt.Errorf("reading %s: %w", file, err)
		}
	}
	return resolve(flags, v, file, alsoKnown)
}

// ResolveValues is Resolve with values that the caller has read from the file.
func ResolveValues(flags *pflag.FlagSet, file string, values map[string]any, alsoKnown func(key string) bool) error {
	v := newViper()
	if err := v.MergeConfigMap(values); err != nil {
		return err
	}
	return resolve(flags, v, file, alsoKnown)
}

// newViper allows for the keys of a map, such as labels, holding dots.
func newViper() *viper.Viper { return viper.NewWithOptions(viper.KeyDelimiter("\x00")) }

func resolve(flags *pflag.FlagSet, v *viper.Viper, file string, alsoKnown func(key string) bool) error {
	for _, path := range slices.Sorted(slices.Values(v.AllKeys())) {
		key, _, nested := strings.Cut(path, "\x00")
		if flags.Lookup(key) == nil && (alsoKnown == nil || !alsoKnown(key)) {
			return fmt.Errorf("%s: unknown key %q: keys are the names of flags", file, key)
		}
		if nested {
			return fmt.Errorf("%s: %s must be a value or a list of values, written as on the command line", file, key)
		}
	}
	v.SetEnvPrefix("FLOTILLA")
	v.SetEnvKeyReplacer(strings.NewReplacer("-", "_"))
	v.AutomaticEnv()

	var errs []error
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed || !v.IsSet(flag.Name) {
			return
		}
		texts := []string{v.GetString(flag.Name)}
		if _, isList := v.Get(flag.Name).([]any); isList {
			texts = v.GetStringSlice(flag.Name)
		}
		for _, text := range texts {
			if err := flags.Set(flag.Name, text); err != nil {
				errs = append(errs, fmt.Errorf("%s or the config key %s: %w", Variable(flag.Name), flag.Name, err))
			}
		}
	})
	return errors.Join(errs...)
}

// Variable returns the name of the environment variable for a flag.
func Variable(flag string) string {
	return "FLOTILLA_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}
