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

func TestWhatIsUnknownDiffers(t *testing.T) {
	o, set := mustDecode(t, pod, Whole()), reading("spec")
	if !Differs(o, nil, set) || !Differs(o.WithoutBody(), o, set) || !Differs(o.WithoutBody(), o.WithoutBody(), set) || Differs(nil, nil, set) {
		t.Error("a missing state or Body must differ from anything, and two missing states not")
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
