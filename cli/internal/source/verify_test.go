package source_test

import (
	"bytes"
	"os"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// newKey writes NAME/secring.gpg and NAME/pubring.gpg.
func (u *user) newKey(name string) {
	u.Helper()
	key, err := openpgp.NewEntity(name, "", "", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	u.must(err)
	var secret, public bytes.Buffer
	u.must(key.SerializePrivate(&secret, nil))
	u.must(key.Serialize(&public))
	u.write(name, map[string]string{"secring.gpg": secret.String(), "pubring.gpg": public.String()})
}

func TestVerify(t *testing.T) {
	const archive = "site/app-1.0.0+1.tgz"
	u := newUser(t)
	u.newKey("publisher")
	u.newKey("other")
	u.chart("app", "1.0.0+1")
	u.helm("package", "app", "--destination", "site", "--sign", "--key", "publisher", "--keyring", "publisher/secring.gpg")
	u.helm("repo", "index", "site")
	url := u.serve(site())
	u.helm("repo", "add", "ours", url)
	at := "oci://" + host(u.serve(newRegistry()))
	u.helm("push", archive, at, "--plain-http")

	u.refuses(problem.Invalid, "--keyring", archive, "--verify")
	t.Setenv("GNUPGHOME", "publisher")
	for _, ref := range []string{archive, "ours/app", url + "/app-1.0.0+1.tgz", at + "/app"} {
		u.agrees("1.0.0+1", ref, "--verify", "--plain-http")
		u.refuses(problem.Chart, "does not verify", ref, "--verify", "--plain-http", "--keyring", "other/pubring.gpg")
	}
	u.refuses(problem.Invalid, "unpacked charts cannot be verified", "app", "--verify")

	u.write("app", map[string]string{"added": "after signing"})
	u.helm("package", "app", "--destination", "site")
	u.refuses(problem.Chart, "sha256 sum does not match", archive, "--verify")
	u.refuses(problem.Chart, "sha256 sum does not match", url+"/app-1.0.0+1.tgz", "--verify")
	u.must(os.Remove(archive + ".prov"))
	u.refuses(problem.Chart, "provenance file", archive, "--verify")
	u.refuses(problem.NotFound, "provenance file", "ours/app", "--verify")
}
