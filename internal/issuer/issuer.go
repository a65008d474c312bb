// Package issuer is what the server and the CLI both need to talk to an OpenID
// Connect issuer.
package issuer

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/flotilla-sh/flotilla/internal/pemtext"
)

// CheckURL refuses an address from which keys or tokens could be tampered with on their way.
func CheckURL(address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.User != nil {
		return fmt.Errorf("%.200q is not a URL of the form https://HOST/PATH", address)
	}
	loopback := u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
	if u.Scheme != "https" && (u.Scheme != "http" || !loopback) {
		return fmt.Errorf("%.200q must start with https://", address)
	}
	return nil
}

// Client returns an HTTP client that trusts the authorities in PEM text, or
// the system's if there is no text. Each request must pass CheckURL.
func Client(authorities string) (*http.Client, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if authorities != "" {
		transport.TLSClientConfig = &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: pemtext.Pool([]byte(authorities))}
		if transport.TLSClientConfig.RootCAs == nil {
			return nil, errors.New("it holds no PEM certificate")
		}
	}
	return &http.Client{Transport: secureOnly{transport}, Timeout: 15 * time.Second}, nil
}

// secureOnly also covers redirects, and the addresses that discovery names.
type secureOnly struct {
	next http.RoundTripper
}

func (s secureOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := CheckURL(request.URL.Scheme + "://" + request.URL.Host); err != nil {
		return nil, err
	}
	return s.next.RoundTrip(request)
}

// Peek returns who an ID token says issued it, and until when, without verifying it.
func Peek(token string) (issuer string, expires time.Time, ok bool) {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return "", time.Time{}, false
	}
	var claims struct {
		Issuer  string  `json:"iss"`
		Expires float64 `json:"exp"`
	}
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil || json.Unmarshal(payload, &claims) != nil {
		return "", time.Time{}, false
	}
	return claims.Issuer, time.Unix(int64(claims.Expires), 0), true
}
