package store

import (
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"

	"golang.org/x/crypto/chacha20poly1305"
)

const (
	keySize = 32
	// sealVersion is the first byte of every sealed value. A nonce and the
	// ciphertext follow.
	sealVersion = 1
	sealHeader  = 1 + chacha20poly1305.NonceSizeX
)

// sealer encrypts values under one key. It uses XChaCha20-Poly1305 because its
// random nonces don't limit the number of writes, as AES-GCM's would.
type sealer struct {
	aead    cipher.AEAD
	nameKey []byte
}

func newKey() []byte {
	key := make([]byte, keySize)
	rand.Read(key)
	return key
}

func newSealer(key []byte) (*sealer, error) {
	derived, err := hkdf.Key(sha256.New, key, nil, "flotilla store", 2*keySize)
	if err != nil {
		return nil, err
	}
	aead, err := chacha20poly1305.NewX(derived[:keySize])
	return &sealer{aead: aead, nameKey: derived[keySize:]}, err
}

// seal encrypts plain so that it opens only under the same kind and key.
func (s *sealer) seal(kind, key string, plain []byte) []byte {
	sealed := make([]byte, sealHeader, sealHeader+len(plain)+s.aead.Overhead())
	sealed[0] = sealVersion
	rand.Read(sealed[1:])
	return s.aead.Seal(sealed, sealed[1:], plain, binding(kind, key))
}

func (s *sealer) open(kind, key string, sealed []byte) ([]byte, error) {
	if len(sealed) < sealHeader {
		return nil, errors.New("it is truncated")
	}
	if sealed[0] != sealVersion {
		return nil, fmt.Errorf("it has format %d, and this server knows format %d", sealed[0], sealVersion)
	}
	plain, err := s.aead.Open(nil, sealed[1:sealHeader], sealed[sealHeader:], binding(kind, key))
	if err != nil {
		return nil, errors.New("it does not decrypt")
	}
	return plain, nil
}

// name hides a digest, from which a guess at the content could be confirmed.
func (s *sealer) name(digest string) string {
	mac := hmac.New(sha256.New, s.nameKey)
	mac.Write([]byte(digest))
	return hex.EncodeToString(mac.Sum(nil))
}

func binding(kind, key string) []byte {
	data := make([]byte, 0, 1+binary.MaxVarintLen16+len(kind)+len(key))
	data = binary.AppendUvarint(append(data, sealVersion), uint64(len(kind)))
	return append(append(data, kind...), key...)
}
