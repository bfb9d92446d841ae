package object

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"windvane.dev/windvane/rules/fields"
)

func TestText(t *testing.T) {
	o := mustDecode(t, pod, Whole())
	for text, want := range map[string]string{
		"spec.nodeName": "n1", "spec.priority": "5", "spec.hostPID": "true", "metadata.labels.tier": "web",
		"spec": "", "spec.containers": "", "spec.containers.name": "", "spec.nodeName.x": "", "status.phase": "",
	} {
		path, err := fields.ParsePath(text)
		if got, found := o.Text(path); err != nil || got != want || found != (want != "") {
			t.Errorf("%s: got %q, %t, %v, want %q", text, got, found, err, want)
		}
	}
}

func TestAMissingStateOrBodyDiffers(t *testing.T) {
	o := mustDecode(t, pod, Whole())
	noBody := o.WithoutBody()
	set := reading("spec")
	if !Differs(o, nil, set) || !Differs(noBody, o, set) || !Differs(noBody, o.WithoutBody(), set) {
		t.Error("a missing state or Body must differ from anything")
	}
	if Differs(nil, nil, set) {
		t.Error("two missing states must not differ")
	}
}

func TestShareChangesNoValue(t *testing.T) {
	earlier := mustDecode(t, pod, Whole())
	for _, text := range []string{pod, `{"metadata":{"name":"a","labels":{"app":"other"}}}`} {
		later := mustDecode(t, text, Whole())
		later.Share(earlier)
		if diff := cmp.Diff(mustDecode(t, text, Whole()), later); diff != "" {
			t.Error(diff)
		}
		if shared := &later.Body[0] == &earlier.Body[0]; shared != (text == pod) {
			t.Errorf("the Body of %.40s is shared: %t", text, shared)
		}
	}
}
