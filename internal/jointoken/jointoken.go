// Package jointoken writes and reads the token with which an agent joins a
// server, and defines the names and fingerprints that it holds.
package jointoken

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"net"
	"regexp"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// SecretSize is the length of a token's secret, in bytes.
const SecretSize = 32

const (
	prefix    = "flojoin1_"
	maxLength = 4096
)

var (
	clusterName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)
	address     = regexp.MustCompile(`^[-A-Za-z0-9._:%\[\]]+:[0-9]{1,5}$`)
)

// CheckClusterName refuses a name that could not be both a token of a NATS
// subject and the value of a Kubernetes label.
func CheckClusterName(name string) error {
	if !clusterName.MatchString(name) {
		return problem.New(problem.Invalid,
			"cluster name %.80q is not valid: use up to 63 lower-case letters, digits and hyphens, starting and ending with a letter or digit", name)
	}
	return nil
}

// CheckAddress refuses what is not a HOST:PORT that an agent could dial.
func CheckAddress(hostPort string) error {
	host, port, _ := net.SplitHostPort(hostPort)
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || host == "" || !address.MatchString(hostPort) {
		return problem.New(problem.Invalid, "address %.300q is not of the form HOST:PORT", hostPort)
	}
	return nil
}

// Fingerprint identifies a public key, given in PKIX form.
func Fingerprint(publicKey []byte) []byte {
	sum := sha256.Sum256(publicKey)
	return sum[:]
}

// Format returns the token's text, which is safe in a shell, a URL and YAML.
func Format(token *agentv1.JoinToken) (string, error) {
	if err := check(token); err != nil {
		return "", err
	}
	body, err := proto.Marshal(token)
	if err != nil {
		return "", err
	}
	// Without the checksum, a slip in copying could leave an agent dialling a
	// wrong address for ever.
	body = binary.BigEndian.AppendUint32(body, crc32.ChecksumIEEE(body))
	if base64.RawURLEncoding.EncodedLen(len(body)) > maxLength {
		return "", problem.New(problem.Limit, "a join token would exceed the limit of %d characters: give the server fewer URLs in --nats-agent-url", maxLength)
	}
	return prefix + base64.RawURLEncoding.EncodeToString(body), nil
}

// Parse reads a token's text. Its errors never quote the secret.
func Parse(text string) (*agentv1.JoinToken, error) {
	// Terminals wrap a token, and editors add byte order marks and line ends.
	text = strings.Join(strings.Fields(strings.TrimPrefix(text, "\ufeff")), "")
	encoded, ok := strings.CutPrefix(text, prefix)
	if !ok || len(encoded) > maxLength {
		return nil, problem.New(problem.Invalid,
			"the join token is not valid: it must be the text starting with %q that `flotilla cluster add` prints", prefix)
	}
	damaged := problem.New(problem.Invalid, "the join token is not valid: it is cut short or altered; copy it again, whole")
	raw, err := base64.RawURLEncoding.Strict().DecodeString(encoded)
	if err != nil || len(raw) < crc32.Size {
		return nil, damaged
	}
	body, sum := raw[:len(raw)-crc32.Size], raw[len(raw)-crc32.Size:]
	token := &agentv1.JoinToken{}
	if crc32.ChecksumIEEE(body) != binary.BigEndian.Uint32(sum) || proto.Unmarshal(body, token) != nil {
		return nil, damaged
	}
	if err := check(token); err != nil {
		return nil, problem.New(problem.Invalid, "the join token is not valid: %w", err)
	}
	return token, nil
}

func check(token *agentv1.JoinToken) error {
	if len(token.GetAuthority()) != sha256.Size || len(token.GetSecret()) != SecretSize {
		return problem.New(problem.Invalid, "its secret or its CA fingerprint has the wrong length")
	}
	if token.GetGrpcAddress() == "" && token.GetNatsAddress() == "" {
		return problem.New(problem.Invalid, "it holds no address")
	}
	for _, hostPort := range []string{token.GetGrpcAddress(), token.GetNatsAddress()} {
		if hostPort == "" {
			continue
		}
		if err := CheckAddress(hostPort); err != nil {
			return err
		}
	}
	return CheckClusterName(token.GetCluster())
}
