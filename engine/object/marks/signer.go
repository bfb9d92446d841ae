package marks

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"

	"windvane.dev/windvane/engine/object"
)

// version starts every signed annotation, and identifies its format.
const version = "v1"

var errMalformed = errors.New("it is not in a format that this version reads")

// Signer signs and verifies the annotations of one instance, with HMAC-SHA256.
type Signer struct {
	// LedgerCreated is when the Secret that holds the key was created, if that is known.
	// A ledger that is younger than something which it has signed was restored from a backup.
	LedgerCreated object.Timestamp

	instance string
	id       string
	key      []byte
	// signatures is set only if the signer lacks the instance's key: see NewKeylessSigner. It maps the signer's own
	// signature of each record that it has read to the signature that the record had.
	signatures *sync.Map
}

// NewSigner returns the signer of an instance. The id and the key come from the instance's ledger.
func NewSigner(instance, id string, key []byte) *Signer {
	return &Signer{instance: instance, id: id, key: key}
}

// Instance returns the instance's name.
func (s *Signer) Instance() string { return s.instance }

// Digest returns a keyed hash of a JSON value. Because it is keyed, it is safe to store in an annotation even when the
// value contains a password.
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

// seal returns an annotation value of the form "VERSION SIGNATURE JSON". The signature also covers the binding, which
// names the type of the record and its object, so a value that is copied elsewhere does not verify.
func seal[T any](s *Signer, binding string, payload T) (string, error) {
	data, err := encode(payload)
	if err != nil {
		return "", err
	}
	signature := s.sign(binding, data)
	if !s.HasKey() {
		signature = s.signatureAsRead(signature)
	}
	return version + " " + signature + " " + string(data), nil
}

// sealed is an annotation value that has been parsed, but whose signature has not been verified.
type sealed struct {
	signature string
	payload   []byte
}

// unseal parses an annotation value, and decodes its JSON. The result cannot be trusted until verifies accepts it.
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
	signature := s.sign(binding, text.payload)
	if !s.HasKey() {
		s.signatures.Store(signature, text.signature)
		return true
	}
	return hmac.Equal([]byte(text.signature), []byte(signature))
}

func encode[T any](value T) ([]byte, error) {
	data, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		return nil, fmt.Errorf("encoding as JSON: %w", err)
	}
	return data, nil
}
