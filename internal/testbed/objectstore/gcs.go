package objectstore

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"

	"golang.org/x/oauth2/jws" //nolint:staticcheck // It is what signs the assertions that are checked here.

	"github.com/flotilla-sh/flotilla/internal/testbed"
)

// fakeGCS checks no token, so a stand-in for Google's token service checks the
// service account's signature.
func (s *Server) fakeGCS(ctx context.Context) error {
	var keys [2]*rsa.PrivateKey
	for i := range keys {
		var err error
		if keys[i], err = rsa.GenerateKey(rand.Reader, 2048); err != nil {
			return err
		}
	}
	tokens := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if jws.Verify(r.FormValue("assertion"), &keys[0].PublicKey) != nil {
			http.Error(w, `{"error": "invalid_grant", "error_description": "Invalid JWT Signature."}`, http.StatusBadRequest)
			return
		}
		_, _ = io.WriteString(w, `{"access_token": "granted", "token_type": "Bearer", "expires_in": 3600}`)
	}))
	s.stops = append(s.stops, tokens.Close)

	address := testbed.FreeAddr()
	s.Flags["blob-endpoint"], s.Flags["gcs-credentials"] = "http://"+address, serviceAccount(keys[0], tokens.URL)
	s.Secret, s.Wrong = "gcs-credentials", serviceAccount(keys[1], tokens.URL)
	args := []string{"-backend=memory", "-scheme=http", "-host=127.0.0.1", "-port", port(address), "-external-url", "http://" + address, "-public-host", address}
	return s.run(ctx, "fake-gcs-server", nil, args, func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+address+"/storage/v1/b", strings.NewReader(`{"name": "`+Container+`"}`))
		if err != nil {
			return err
		}
		response, err := loopbackClient().Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("creating the bucket: %s", response.Status)
		}
		return nil
	})
}

func serviceAccount(key *rsa.PrivateKey, tokenURL string) string {
	private := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
	// A map of strings always encodes.
	text, _ := json.Marshal(map[string]string{"type": "service_account", "client_email": "test@example.com", "private_key": string(private), "token_uri": tokenURL})
	return string(text)
}
