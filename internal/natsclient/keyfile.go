package natsclient

import (
	"errors"
	"os"
	"regexp"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
)

// keyFile is the path of an NKey's seed, alone or with a JWT. It is read at each use.
type keyFile string

var lineEnd = regexp.MustCompile(`[ \t]*[\r\n]+[ \t]*`)

func (f keyFile) read() ([]byte, error) {
	text, err := os.ReadFile(string(f))
	return lineEnd.ReplaceAll(append(text, '\n'), []byte("\n")), err
}

func (f keyFile) key() (nkeys.KeyPair, error) {
	text, err := f.read()
	if err != nil {
		return nil, err
	}
	return nkeys.ParseDecoratedUserNKey(text)
}

func (f keyFile) sign(nonce []byte) ([]byte, error) {
	key, err := f.key()
	if err != nil {
		return nil, err
	}
	return key.Sign(nonce)
}

func (f keyFile) jwt() (string, error) {
	text, err := f.read()
	if err != nil {
		return "", err
	}
	// Finding none, the library returns the whole file, and so would send NATS the seed.
	token, err := nkeys.ParseDecoratedJWT(text)
	if err != nil || strings.Count(token, ".") != 2 || strings.ContainsAny(token, " \n") {
		return "", errors.New("it has no JWT between BEGIN and END lines; a seed alone is for --nats-nkey")
	}
	return token, nil
}

// asCredentials and asNKey are options for a connection.
func (f keyFile) asCredentials(options *nats.Options) error {
	if _, err := f.key(); err != nil {
		return err
	}
	return nats.UserJWT(f.jwt, f.sign)(options)
}

func (f keyFile) asNKey(options *nats.Options) error {
	key, err := f.key()
	if err != nil {
		return err
	}
	public, err := key.PublicKey()
	if err != nil {
		return err
	}
	return nats.Nkey(public, f.sign)(options)
}
