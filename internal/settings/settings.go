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
	// Keys of a map, such as labels, may hold dots.
	v := viper.NewWithOptions(viper.KeyDelimiter("\x00"))
	if file != "" {
		v.SetConfigFile(file)
		v.SetConfigType("yaml")
		if err := v.ReadInConfig(); err != nil {
			return fmt.Errorf("reading %s: %w", file, err)
		}
	}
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
