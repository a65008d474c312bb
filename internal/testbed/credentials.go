package testbed

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"
)

const (
	certFile  = "tls.crt"
	keyFile   = "tls.key"
	tokenFile = "tokens.csv"
	// The control plane's own processes are a second user, which isn't audited.
	systemKubeconfig = "system.kubeconfig"
	systemUser       = "testbed-system"
)

// writeCredentials makes one key, which serves TLS and signs service-account
// tokens, and the users' tokens and kubeconfigs.
func (c *Cluster) writeCredentials(addr string) error {
	cert, key, err := selfSigned()
	if err != nil {
		return err
	}
	admin, system := rand.Text(), rand.Text()
	c.Kubeconfig = c.path("kubeconfig")
	err = errors.Join(
		c.write(certFile, string(cert)),
		c.write(keyFile, string(key)),
		c.write(tokenFile, admin+",admin,1,system:masters\n"+system+","+systemUser+",2,system:masters\n"),
		writeKubeconfig(c.Kubeconfig, addr, cert, admin),
		writeKubeconfig(c.path(systemKubeconfig), addr, cert, system),
	)
	if err != nil {
		return err
	}
	if c.Config, err = clientcmd.BuildConfigFromFlags("", c.Kubeconfig); err != nil {
		return err
	}
	c.Config.QPS = -1
	c.Client, err = kubernetes.NewForConfig(c.Config)
	return err
}

func writeKubeconfig(path, addr string, ca []byte, token string) error {
	const name = "testbed"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: "https://" + addr, CertificateAuthorityData: ca}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path)
}

// selfSigned uses an elliptic key: the RSA ones that the API server would make
// for itself add about a second to each start.
func selfSigned() (certPEM, keyPEM []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "testbed"},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().AddDate(1, 0, 0),
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, nil, err
	}
	keyPEM, err = keyutil.MarshalPrivateKeyToPEM(key)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), keyPEM, err
}
