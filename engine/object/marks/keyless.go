package marks

import (
	"crypto/rand"
	"sync"
)

// NewKeylessSigner returns a signer for the dry runs of someone who may not read the instance's key. It accepts every
// signature, so it must never serve a pass that writes. Its digests cannot be compared with stored ones.
func NewKeylessSigner(instance string) *Signer {
	s := NewSigner(instance, rand.Text(), []byte(rand.Text()))
	s.signatures = new(sync.Map)
	return s
}

// HasKey reports whether the signer has the instance's key.
func (s *Signer) HasKey() bool { return s.signatures == nil }

// signatureAsRead takes a keyless signer's own signature of a record. If the signer has read an equal record, it
// returns the signature of that one, so that a record which has not changed does not look changed.
func (s *Signer) signatureAsRead(own string) string {
	if read, found := s.signatures.Load(own); found {
		return read.(string)
	}
	return own
}

// SameButForManifest reports whether two values of ChildAnnotation both have the digest of a manifest, and are equal
// in all else. It does not verify them.
func SameButForManifest(a, b string) bool {
	var first, second Child
	_, firstErr := unseal(a, &first)
	_, secondErr := unseal(b, &second)
	if firstErr != nil || secondErr != nil || first.Manifest == "" || second.Manifest == "" {
		return false
	}
	first.Manifest = second.Manifest
	return first == second
}
