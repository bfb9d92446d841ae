package kube

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Label returns a DNS label that identifies any text. It is the text itself if that is a valid label, and otherwise
// its letters and digits followed by a hash. The names of stored objects depend on it, so it must not change.
func Label(text string) string {
	if len(validation.IsDNS1123Label(text)) == 0 {
		return text
	}
	readable := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(text))
	sum := sha256.Sum256([]byte(text))
	return strings.TrimLeft(fmt.Sprintf("%.46s-%x", readable, sum[:8]), "-")
}
