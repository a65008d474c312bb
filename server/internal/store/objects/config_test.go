package objects

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestSettingsThatCannotWorkAreRefused(t *testing.T) {
	const s3 = "--blob-store=s3 --blob-container=c "
	for line, want := range map[string]string{
		"--blob-store=minio":                        "use inline, s3, gcs, azure or swift",
		"--blob-container=c":                        "--blob-container has no effect with --blob-store inline",
		"--blob-store=gcs":                          "needs --blob-container",
		"--blob-store=s3 --blob-container=s3://b/p": "not a URL",
		s3 + "--azure-key=hush":                     "--azure-key has no effect",
		s3 + "--blob-prefix=a/../b":                 "single slashes",
		s3 + "--blob-prefix=a//b":                   "single slashes",
		s3 + "--blob-endpoint=minio:9000":           "http:// or https://",
		s3 + "--blob-endpoint=http://me:hush@host":  "no password",
		s3 + "--blob-timeout=-1s":                   "negative",

		s3 + "--s3-secret-access-key=hush --blob-workload-identity": "give either",
	} {
		err := configure(t, strings.Fields(line)...).Check()
		if wantError(t, err, want); strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: the secret is in %v", line, err)
		}
	}
}

func TestVariablesFillGapsAndNeverMixIdentities(t *testing.T) {
	getenv := func(name string) string {
		return map[string]string{"AWS_ACCESS_KEY_ID": "theirs", "AWS_SECRET_ACCESS_KEY": "secret\n", "AWS_SESSION_TOKEN": "token", "AWS_DEFAULT_REGION": "north", "OS_PASSWORD": "other"}[name]
	}
	for line, want := range map[string]S3Config{
		"--s3-region=south": {Region: "south", AccessKeyID: "theirs", SecretAccessKey: "secret", SessionToken: "token"},
		"--s3-access-key-id=mine --s3-secret-access-key=own": {Region: "north", AccessKeyID: "mine", SecretAccessKey: "own"},
	} {
		got := configure(t, append(strings.Fields(line), "--blob-store=s3")...).completed(getenv)
		if got.S3 != want || got.Swift != (SwiftConfig{}) {
			t.Errorf("%s: got %+v and %+v, want %+v", line, got.S3, got.Swift, want)
		}
	}
}

func TestHelpShowsNoVariablesValueAndMessagesNameThePrefixedFlag(t *testing.T) {
	t.Setenv("AWS_SECRET_ACCESS_KEY", "hush")
	config, flags := Config{}, pflag.NewFlagSet("", pflag.ContinueOnError)
	config.AddFlags(flags, "to-")
	if help := flags.FlagUsages(); strings.Contains(help, "hush") || !strings.Contains(help, "--to-s3-secret-access-key") {
		t.Error(help)
	}
	check(t, flags.Set("to-blob-store", S3))
	wantError(t, config.Check(), "--to-blob-container")
}

func TestGoogleKeyAsUsersSaveIt(t *testing.T) {
	server, file := start(t, GCS), filepath.Join(t.TempDir(), "key.json")
	key := server.Flags["gcs-credentials"]
	for text, want := range map[string]string{
		"\ufeff" + strings.ReplaceAll(key, ",", ",\r\n") + "\r\n": "",
		key[:len(key)/2]:               "is not JSON",
		`{"type": "external_account"}`: "--blob-workload-identity",
	} {
		check(t, os.WriteFile(file, []byte(text), 0o600))
		_, err := Open(t.Context(), configure(t, server.Args("--gcs-credentials=", "--gcs-credentials-file="+file)...))
		if want == "" {
			check(t, err)
		} else {
			wantError(t, err, want, file)
		}
	}
}
