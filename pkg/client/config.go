package client

// Config says where the server is and who is calling. It is what the server's
// admin.yaml holds; the tags suit encoding/json and sigs.k8s.io/yaml.
type Config struct {
	// Server is the server's address, as HOST:PORT.
	Server string `json:"server"`
	// CACert is the PEM text of the authorities that may sign the server's
	// certificate. If it is empty, the system's are trusted.
	CACert string `json:"ca-cert,omitempty"`
	// Token is sent with every call.
	Token string `json:"token,omitempty"`
	// TokenSource, if set, takes the place of Token.
	TokenSource TokenSource `json:"-"`
	// ClientCert and ClientKey are the PEM text of a user's certificate chain and
	// its key, for a server that has --tls-client-ca.
	ClientCert string `json:"client-cert,omitempty"`
	ClientKey  string `json:"client-key,omitempty"`
}
