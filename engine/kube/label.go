package kube

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Label gives a DNS label that stands for any text: the text itself if it is
// one, or else what is readable of it and a hash. Stored names depend on it.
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
