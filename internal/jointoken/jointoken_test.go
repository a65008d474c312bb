package jointoken_test

import (
	"bytes"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/flotilla-sh/flotilla/internal/jointoken"
	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func example(tb testing.TB) (*agentv1.JoinToken, string) {
	token := &agentv1.JoinToken{
		Cluster: "edge-1", GrpcAddress: "flotilla.example:44134", NatsAddress: "[::1]:4222",
		Authority: jointoken.Fingerprint([]byte("key")), Secret: bytes.Repeat([]byte{7}, jointoken.SecretSize),
	}
	text, err := jointoken.Format(token)
	if err != nil {
		tb.Fatal(err)
	}
	return token, text
}

func TestTokenSurvivesAFile(t *testing.T) {
	want, text := example(t)
	for _, saved := range []string{text, text + "\n", " " + text + "\r\n", "\ufeff" + text, text[:60] + "\r\n  " + text[60:]} {
		if got, err := jointoken.Parse(saved); !proto.Equal(got, want) {
			t.Errorf("%q gives %v, %v", saved, got, err)
		}
	}
}

func TestEverySlipIsCaught(t *testing.T) {
	_, text := example(t)
	for i := range len(text) {
		other := "A"
		if text[i] == 'A' {
			other = "B"
		}
		for _, slip := range []string{text[:i], text[:i] + text[i+1:], text[:i] + other + text[i+1:]} {
			_, err := jointoken.Parse(slip)
			if !problem.Is(err, problem.Invalid) || strings.Contains(err.Error(), text[len(text)-30:len(text)-10]) {
				t.Fatalf("%q gives %v", slip, err)
			}
		}
	}
}

func TestClusterNames(t *testing.T) {
	for name, valid := range map[string]bool{
		"a": true, "0-edge-1": true, strings.Repeat("a", 63): true,
		"": false, "a.b": false, "*": false, ">": false, "a b": false, "A": false, "-a": false, "a-": false, "a\n": false, strings.Repeat("a", 64): false,
	} {
		if err := jointoken.CheckClusterName(name); (err == nil) != valid {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestAddresses(t *testing.T) {
	for address, valid := range map[string]bool{
		"host:1": true, "10.0.0.1:65535": true, "[::1]:4222": true,
		"host": false, ":1": false, "host:0": false, "host:65536": false, "host:http": false, "tls://host:1": false, "a,b:1": false, "user@host:1": false,
	} {
		if err := jointoken.CheckAddress(address); (err == nil) != valid {
			t.Errorf("%q: %v", address, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	_, text := example(f)
	f.Add(text)
	f.Add("flojoin1_AAAAAA")
	f.Fuzz(func(t *testing.T, text string) {
		token, err := jointoken.Parse(text)
		if err != nil {
			if !problem.Is(err, problem.Invalid) {
				t.Fatal(err)
			}
			return
		}
		text, err = jointoken.Format(token)
		if again, _ := jointoken.Parse(text); err != nil || !proto.Equal(again, token) {
			t.Fatalf("%v became %v: %v", token, again, err)
		}
	})
}
