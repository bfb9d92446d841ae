package redact

import (
	"strings"
	"testing"
)

func TestALongValueIsRedactedWithoutAnIndex(t *testing.T) {
	value := strings.Repeat("a line of \"text\"\n", 1000)
	var secrets Secrets
	secrets.Add(value)
	for i, encoded := range encodingsOf(value) {
		if got := secrets.Values("<" + encoded + ">"); got != "<"+Placeholder+">" {
			t.Errorf("encoding %d became %.40q", i, got)
		}
	}
	if len(secrets.encodings) > 0 {
		t.Errorf("%d encodings are kept", len(secrets.encodings))
	}
}
