package kube

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
)

const keyEntry = "root.key"

// KeySecret is a Secret that holds a root key as its file would. A missing one
// is fs.ErrNotExist.
type KeySecret struct {
	namespace *Namespace
	secrets   dynamic.ResourceInterface
	name      string
}

// KeySecret returns the Secret of a name, which need not exist.
func (n *Namespace) KeySecret(name string) *KeySecret {
	return &KeySecret{namespace: n, secrets: n.objects.Resource(core("secrets")).Namespace(n.name), name: name}
}

// Read returns the key's text.
func (k *KeySecret) Read(ctx context.Context) ([]byte, error) {
	_, text, err := k.get(ctx)
	return text, err
}

// Create makes the Secret, unless another server has.
func (k *KeySecret) Create(ctx context.Context, text []byte) error {
	secret := newObject("v1", "Secret", k.name)
	secret.Object["data"] = map[string]any{keyEntry: base64.StdEncoding.EncodeToString(text)}
	if _, err := k.namespace.create(ctx, k.secrets, secret); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return nil
}

// Replace changes the key if it is still old, which it keeps under another name.
// It returns where that is.
func (k *KeySecret) Replace(ctx context.Context, old, text []byte, suffix string) (string, error) {
	secret, current, err := k.get(ctx)
	if err != nil {
		return "", err
	}
	if string(current) != string(old) {
		return "", errors.New("it was changed meanwhile")
	}
	for entry, value := range map[string][]byte{keyEntry: text, keyEntry + suffix: old} {
		if err := unstructured.SetNestedField(secret.Object, base64.StdEncoding.EncodeToString(value), "data", entry); err != nil {
			return "", err
		}
	}
	_, err = k.secrets.Update(ctx, secret, metav1.UpdateOptions{})
	return "the Secret's entry " + keyEntry + suffix, err
}

func (k *KeySecret) get(ctx context.Context) (*unstructured.Unstructured, []byte, error) {
	secret, err := k.secrets.Get(ctx, k.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil, fs.ErrNotExist
	}
	if err != nil {
		return nil, nil, err
	}
	encoded, found, _ := unstructured.NestedString(secret.Object, "data", keyEntry)
	if !found {
		return nil, nil, fmt.Errorf("it has no entry %s", keyEntry)
	}
	text, err := base64.StdEncoding.DecodeString(encoded)
	return secret, text, err
}
