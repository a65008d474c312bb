package natsclient_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/flotilla-sh/flotilla/internal/natsclient"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// file saves text as an editor on Windows would.
func file(t *testing.T, text []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(strings.ReplaceAll(string(text)+"\n", "\n", "\r\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEachWayIntoARealServer(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	der := must(x509.CreateCertificate(rand.Reader, template, template, public, private))
	certificate := file(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	key := file(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))}))
	pool := x509.NewCertPool()
	pool.AddCert(must(x509.ParseCertificate(der)))
	mutual := &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}, ClientCAs: pool, ClientAuth: tls.RequireAndVerifyClientCert}

	operator, account, user := must(nkeys.CreateOperator()), must(nkeys.CreateAccount()), must(nkeys.CreateUser())
	accounts := &server.MemAccResolver{}
	_ = accounts.Store(must(account.PublicKey()), must(jwt.NewAccountClaims(must(account.PublicKey())).Encode(operator)))
	creds := must(jwt.FormatUserConfig(must(jwt.NewUserClaims(must(user.PublicKey())).Encode(account)), must(user.Seed())))

	for name, c := range map[string]struct {
		server *server.Options
		client natsclient.Settings
	}{
		"password": {&server.Options{Username: "u", Password: "p"}, natsclient.Settings{User: "u", Password: "p\n"}},
		"token":    {&server.Options{Authorization: "t"}, natsclient.Settings{Token: "t\n"}},
		"nkey":     {&server.Options{Nkeys: []*server.NkeyUser{{Nkey: must(user.PublicKey())}}}, natsclient.Settings{NKeyFile: file(t, must(user.Seed()))}},
		"creds":    {&server.Options{TrustedKeys: []string{must(operator.PublicKey())}, AccountResolver: accounts}, natsclient.Settings{CredsFile: file(t, creds)}},
		"pasted":   {&server.Options{TrustedKeys: []string{must(operator.PublicKey())}, AccountResolver: accounts}, natsclient.Settings{CredsFile: file(t, []byte(strings.ReplaceAll(string(creds), "\n", " \n  ")))}},
		"tls":      {&server.Options{TLSConfig: mutual, TLSTimeout: 60}, natsclient.Settings{CAFile: certificate, CertFile: certificate, KeyFile: key}},
	} {
		t.Run(name, func(t *testing.T) {
			c.server.Host, c.server.Port, c.server.NoSigs, c.server.AuthTimeout = "127.0.0.1", -1, true, 60
			s := must(server.NewServer(c.server))
			s.Start()
			defer s.Shutdown()
			s.ReadyForConnections(time.Minute)
			c.client.URLs = []string{s.ClientURL()}
			client, err := c.client.Connect(nats.Timeout(time.Minute))
			if err != nil {
				t.Fatal(err)
			}
			client.Close()
			stranger := natsclient.Settings{URLs: []string{"nats://u:hunter2@" + s.Addr().String()}}
			if _, err := stranger.Connect(); err == nil || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("a stranger got %v", err)
			}
		})
	}
}

func TestBadSettingsNameTheirFlag(t *testing.T) {
	for words, settings := range map[string]natsclient.Settings{
		"only one of":                 {User: "u", Token: "t"},
		"needs --nats-user":           {Password: "p"},
		"go together":                 {CertFile: "c"},
		"--nats-url: URL 2 is not":    {URLs: []string{"nats://a:1", "http://u:hunter2@b"}},
		"--nats-creds /no/such: stat": {CredsFile: "/no/such"},
		"has no JWT":                  {CredsFile: file(t, must(must(nkeys.CreateUser()).Seed()))},
		"--nats-tls-ca " + os.DevNull: {CAFile: os.DevNull},
		"--nats-nkey " + os.DevNull:   {NKeyFile: os.DevNull},
	} {
		err := settings.Check()
		if err == nil {
			_, err = settings.Options()
		}
		if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, words)
		}
	}
}
