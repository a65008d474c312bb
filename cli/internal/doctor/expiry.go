package doctor

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/flotilla-sh/flotilla/internal/pemtext"
	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// How long before its end something is worth a warning.
const (
	certificateNotice = 30 * 24 * time.Hour
	tokenNotice       = 7 * 24 * time.Hour
)

func expiry(check, what string, left, notice time.Duration, remedy string) Finding {
	switch {
	case left <= 0:
		return Finding{check, Failure, fmt.Sprintf("%s expired %s ago", what, duration.HumanDuration(-left)), remedy}
	case left < notice:
		return Finding{check, Warning, fmt.Sprintf("%s expires in %s", what, duration.HumanDuration(left)), remedy}
	default:
		return fine(check, "%s is valid for %s", what, duration.HumanDuration(left))
	}
}

// ownCertificates needs no server, which an expired one would keep from answering.
func ownCertificates(config client.Config, now time.Time) []Finding {
	chain := pemtext.Certificates([]byte(config.ClientCert))
	if len(chain) == 0 {
		return nil
	}
	return []Finding{expiry("certificate", "your client certificate", chain[0].NotAfter.Sub(now), certificateNotice,
		"get a new one from its issuer, and store it with flotilla context set")}
}

func credential(me *flotillav1.WhoAmIResponse, now time.Time) Finding {
	// An ID token lives for minutes by design, and a certificate has its own finding.
	if me.GetExpires() == nil || strings.HasPrefix(me.GetUser(), "oidc:") || strings.HasPrefix(me.GetUser(), "cert:") {
		return fine("credential", "you are %s", me.GetUser())
	}
	return expiry("credential", "the token of "+me.GetUser(), me.GetExpires().AsTime().Sub(now), tokenNotice, "have an administrator run flotilla token create")
}

func serverCertificates(certificates []*flotillav1.Certificate, now time.Time) (findings []Finding) {
	type use struct{ what, remedy string }
	uses := map[flotillav1.CertificateUse]use{
		flotillav1.CertificateUse_CERTIFICATE_USE_AUTHORITY: {"the built-in authority",
			"the server renews it unaided: check its clock and its log"},
		flotillav1.CertificateUse_CERTIFICATE_USE_SERVER: {"the server's built-in certificate",
			"the server renews it unaided: check its clock, and restart it"},
		flotillav1.CertificateUse_CERTIFICATE_USE_OPERATOR: {"the operator's certificate",
			"renew the files of --tls-cert and --tls-key; in a cluster, run flotilla init --upgrade --tls-cert FILE --tls-key FILE"},
		flotillav1.CertificateUse_CERTIFICATE_USE_CLIENT_AUTHORITY: {"the authority of users' certificates",
			"add its successor to the file of --tls-client-ca; in a cluster, run flotilla init --upgrade --tls-client-ca FILE"},
	}
	for _, certificate := range certificates {
		u := cmp.Or(uses[certificate.GetUse()], use{"a certificate", "see flotilla version: the server is newer than this CLI"})
		what := fmt.Sprintf("%s (%s)", u.what, certificate.GetSubject())
		findings = append(findings, expiry("certificate", what, certificate.GetExpires().AsTime().Sub(now), certificateNotice, u.remedy))
	}
	return findings
}
