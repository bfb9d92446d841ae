package chaos

import (
	"context"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// object is what a trial reads of an object of any kind.
type object struct {
	metav1.ObjectMeta `json:"metadata"`

	Data   map[string]string `json:"data"`
	Spec   spec              `json:"spec"`
	Status struct {
		Value      string             `json:"value"`
		Record     string             `json:"record"`
		Edit       string             `json:"edit"`
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

// spec is that of a Widget. A Gadget has only the value.
type spec struct {
	Value    string   `json:"value"`
	Enabled  bool     `json:"enabled"`
	Parts    []string `json:"parts,omitempty"`
	Group    string   `json:"group"`
	Settings string   `json:"settings"`
	Patches  bool     `json:"patches"`
	Squats   bool     `json:"squats"`
}

// field gives an entry of data, or else an annotation.
func (o object) field(name string) string { return o.Data[name] + o.Annotations[name] }

// snapshot holds a trial's objects by short reference: "ConfigMap/home/name".
type snapshot map[string]object

// ref turns a short reference, or the "Kind/home" of a list, into one for the client.
func (t *trial) ref(short string) string {
	return strings.Replace(short, "/", "/"+t.h.Namespace+"-", 1)
}

func (t *trial) snapshot(ctx context.Context) (snapshot, error) {
	all := snapshot{}
	for _, place := range []string{
		"Widget/home", "Gadget/home", "ConfigMap/home", "Secret/home", "Role/home", "ConfigMap/away", "ServiceAccount/away",
	} {
		list, err := t.h.Client.List(ctx, t.ref(place), "")
		if err != nil {
			return nil, err
		}
		for _, item := range list {
			var o object
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &o); err != nil {
				return nil, err
			}
			all[place+"/"+o.Name] = o
		}
	}
	return all, nil
}

// under gives the objects whose references have a prefix.
func (s snapshot) under(prefix string) snapshot {
	found := snapshot{}
	for ref, o := range s {
		if strings.HasPrefix(ref, prefix) {
			found[ref] = o
		}
	}
	return found
}
