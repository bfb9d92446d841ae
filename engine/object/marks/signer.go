package marks

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
)

const version = "v1"

var errMalformed = errors.New("it is not in a format that this version reads")

// Signer signs and verifies for one instance.
type Signer struct {
	instance string
	id       string
	key      []byte
}

// NewSigner gives the signer of an instance, from the id and key in its ledger.
func NewSigner(instance, id string, key []byte) *Signer {
	return &Signer{instance: instance, id: id, key: key}
}

// Instance gives the instance's name.
func (s *Signer) Instance() string { return s.instance }

// Digest is a keyed hash of a JSON value, so that it can be stored in the open
// even when the value is a password.
func (s *Signer) Digest(value any) (string, error) {
	data, err := encode(value)
	if err != nil {
		return "", err
	}
	return s.sign("digest", data), nil
}

func (s *Signer) sign(binding string, payload []byte) string {
	mac := hmac.New(sha256.New, s.key)
	mac.Write([]byte(s.id + "\x00" + binding + "\x00"))
	mac.Write(payload)
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:18])
}

// seal gives "VERSION SIGNATURE JSON". The signature also covers the binding,
// which says what the text is and where it belongs.
func seal[T any](s *Signer, binding string, payload T) (string, error) {
	data, err := encode(payload)
	if err != nil {
		return "", err
	}
	return version + " " + s.sign(binding, data) + " " + string(data), nil
}

// sealed is a stored text that is read, but not yet believed.
type sealed struct {
	signature string
	payload   []byte
}

func unseal[T any](text string, into *T) (sealed, error) {
	parts := strings.SplitN(text, " ", 3)
	if len(parts) != 3 || parts[0] != version {
		return sealed{}, errMalformed
	}
	result := sealed{signature: parts[1], payload: []byte(parts[2])}
	if err := json.Unmarshal(result.payload, into); err != nil {
		return sealed{}, errMalformed
	}
	return result, nil
}

func (s *Signer) verifies(binding string, text sealed) bool {
	return hmac.Equal([]byte(text.signature), []byte(s.sign(binding, text.payload)))
}

func encode[T any](value T) ([]byte, error) {
	data, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		return nil, fmt.Errorf("encoding as JSON: %w", err)
	}
	return data, nil
}
