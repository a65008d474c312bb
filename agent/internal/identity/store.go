package identity

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"

	"github.com/flotilla-sh/flotilla/internal/jointoken"
	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const (
	secretType = "flotilla.sh/agent-identity.v1"
	// joinedEntry holds the spent token, for its addresses and its fingerprint.
	joinedEntry = "joined"
)

// Store keeps identities in a namespace.
//
// Each token gets a key of its own. So a reissued token replaces a key that may
// have leaked, and a token that is refused costs no identity that works.
type Store struct {
	Client    corev1client.CoreV1Interface
	Namespace string
}

func keyEntry(token *agentv1.JoinToken) string {
	sum := sha256.Sum256(token.GetSecret())
	return fmt.Sprintf("key-%x", sum[:8])
}

// Load returns the identity for a token, storing a new key if it has none yet.
// Without a token it returns the one identity that has joined.
func (s Store) Load(ctx context.Context, token *agentv1.JoinToken) (id *Identity, err error) {
	if token == nil {
		if token, err = s.joined(ctx); err != nil {
			return nil, err
		}
	}
	var secret *corev1.Secret
	if err := retry.OnError(retry.DefaultRetry, lostRace, func() (err error) {
		secret, err = s.withKey(ctx, token)
		return err
	}); err != nil {
		return nil, err
	}
	key, err := x509.ParseECPrivateKey(secret.Data[keyEntry(token)])
	if err != nil {
		return nil, s.damaged(secret)
	}
	joined, _ := jointoken.Parse(string(secret.Data[joinedEntry]))
	return &Identity{Token: token, Key: key, Joined: bytes.Equal(joined.GetSecret(), token.GetSecret())}, nil
}

func lostRace(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }

func (s Store) withKey(ctx context.Context, token *agentv1.JoinToken) (*corev1.Secret, error) {
	secrets, name := s.Client.Secrets(s.Namespace), Name(token.GetCluster())
	secret, err := secrets.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		secret, err = s.create(ctx, name, nil)
	}
	if err != nil || secret.Data[keyEntry(token)] != nil {
		return secret, err
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	if secret.Data[keyEntry(token)], err = x509.MarshalECPrivateKey(key); err != nil {
		return nil, err
	}
	return secrets.Update(ctx, secret, metav1.UpdateOptions{})
}

// create touches the namespace only if it is missing, so an agent needs no right to that otherwise.
func (s Store) create(ctx context.Context, name string, data map[string][]byte) (*corev1.Secret, error) {
	fresh := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Type: secretType, Data: data}
	secret, err := s.Client.Secrets(s.Namespace).Create(ctx, fresh, metav1.CreateOptions{})
	if !apierrors.IsNotFound(err) {
		return secret, err
	}
	_, err = s.Client.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}}, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return nil, err
	}
	return s.Client.Secrets(s.Namespace).Create(ctx, fresh, metav1.CreateOptions{})
}

// entries returns what the Secret holds once an identity has joined.
func entries(id *Identity) (map[string][]byte, error) {
	text, err := jointoken.Format(id.Token)
	if err != nil {
		return nil, err
	}
	key, err := x509.MarshalECPrivateKey(id.Key)
	return map[string][]byte{joinedEntry: []byte(text), keyEntry(id.Token): key}, err
}

// Restore stores again an identity that has joined, if its Secret has been deleted.
func (s Store) Restore(ctx context.Context, id *Identity) error {
	data, err := entries(id)
	if err == nil {
		_, err = s.create(ctx, Name(id.Token.GetCluster()), data)
	}
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// Confirm records that the server has accepted an identity, and drops the others.
// The Secret may have been deleted while the agent waited for the server.
func (s Store) Confirm(ctx context.Context, id *Identity) error {
	data, err := entries(id)
	if err != nil {
		return err
	}
	name := Name(id.Token.GetCluster())
	return retry.OnError(retry.DefaultRetry, lostRace, func() error {
		secret, err := s.Client.Secrets(s.Namespace).Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			secret, err = s.create(ctx, name, data)
		}
		if err != nil || bytes.Equal(secret.Data[joinedEntry], data[joinedEntry]) {
			return err
		}
		secret.Data = data
		_, err = s.Client.Secrets(s.Namespace).Update(ctx, secret, metav1.UpdateOptions{})
		return err
	})
}

func (s Store) joined(ctx context.Context) (*agentv1.JoinToken, error) {
	list, err := s.Client.Secrets(s.Namespace).List(ctx, metav1.ListOptions{FieldSelector: "type=" + secretType})
	if err != nil {
		return nil, err
	}
	joined := slices.DeleteFunc(list.Items, func(secret corev1.Secret) bool { return secret.Data[joinedEntry] == nil })
	if len(joined) != 1 {
		return nil, problem.New(problem.Invalid,
			"namespace %s holds the identities of %d agents: give --join the token that `flotilla cluster add` prints", s.Namespace, len(joined))
	}
	token, err := jointoken.Parse(string(joined[0].Data[joinedEntry]))
	if err != nil {
		return nil, s.damaged(&joined[0])
	}
	return token, nil
}

func (s Store) damaged(secret *corev1.Secret) error {
	return problem.New(problem.Invalid,
		"the identity in Secret %s/%s is damaged: delete it, and join with a token from `flotilla cluster add --reissue`", s.Namespace, secret.Name)
}
