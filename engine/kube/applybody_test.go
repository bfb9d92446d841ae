package kube

import (
	"reflect"
	"strings"
	"testing"
	"unicode"
	"unicode/utf16"

	"github.com/go-json-experiment/json"
	"sigs.k8s.io/yaml"
)

// The API server reads the body of an apply with this YAML package.
func TestEveryTextSurvivesAnApply(t *testing.T) {
	var all strings.Builder
	for r := rune(0); r <= unicode.MaxRune; r++ {
		if !utf16.IsSurrogate(r) && (r <= 0xffff || r&0xffff >= 0xfffd) {
			all.WriteString(" " + string(r))
		}
	}
	want := map[string]string{"all": all.String(), all.String(): `\":`, "<<": "x", strings.Repeat("\u0085", 200): ""}
	data, err := json.Marshal(want)
	if err != nil {
		t.Fatal(err)
	}
	var got map[string]string
	if err := yaml.Unmarshal(applyBody(data), &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("the texts have changed (%v)", err)
	}
}
