package webhook

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestSecretsAsTheyAreSaved(t *testing.T) {
	const (
		plain   = "0123456789abcdef"
		encoded = "whsec_MDEyMzQ1Njc4OWFiY2RlZg=="
		// printf 'evt_1.1700000000.{}' | openssl dgst -sha256 -hmac 0123456789abcdef -binary | base64
		signature = "v1,5/6qDyjZnwbEUs9I9I8i7BGKidfp/4yA/2sCbBGqvwc="
	)
	for _, test := range []struct{ content, signature, refusal string }{
		{content: plain, signature: signature},
		{content: encoded + "\n", signature: signature},
		{content: "\ufeff " + encoded + " \r\n\r\n", signature: signature},
		{content: plain + "\r" + encoded, signature: signature + " " + signature},
		{content: "\n", refusal: "no secret"},
		{content: "short", refusal: "at least 16 bytes"},
		{content: "whsec_" + plain + "!", refusal: "base64"},
		{content: "\xff\xfe0\x001\x00", refusal: "UTF-8"},
		{content: strings.Repeat(plain, 300), refusal: "limit"},
	} {
		file := filepath.Join(t.TempDir(), "secret")
		if err := os.WriteFile(file, []byte(test.content), 0o600); err != nil {
			t.Fatal(err)
		}
		keys, err := Settings{Address: "https://receiver.invalid", SecretFile: file, OfflineAfter: time.Second}.keys()
		if test.refusal != "" {
			if err == nil || !strings.Contains(err.Error(), test.refusal) || strings.Contains(err.Error(), plain) {
				t.Errorf("%.40q: got %v, want %q", test.content, err, test.refusal)
			}
		} else if got := newSender("", keys).sign("evt_1", "1700000000", []byte("{}")); got != test.signature {
			t.Errorf("%q signs as %s, want %s: %v", test.content, got, test.signature, err)
		}
	}
}

func TestRetryAfterInBothForms(t *testing.T) {
	now := time.Unix(1700000000, 0).UTC()
	for header, want := range map[string]time.Duration{
		"": 0, "soon": 0, "-5": 0, "7": 7 * time.Second, "999999": longestRetryAfter,
		now.Add(time.Minute).Format(http.TimeFormat): time.Minute, now.Add(-time.Minute).Format(http.TimeFormat): 0,
	} {
		if got := retryAfter(header, now); got != want {
			t.Errorf("%q is %s, want %s", header, got, want)
		}
	}
}
