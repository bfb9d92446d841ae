package chaos

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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

// spec is the spec of a Widget. A Gadget uses only Value.
type spec struct {
	Value    string   `json:"value"`
	Enabled  bool     `json:"enabled"`
	Parts    []string `json:"parts,omitempty"`
	Group    string   `json:"group"`
	Settings string   `json:"settings"`
	Patches  bool     `json:"patches"`
	Squats   bool     `json:"squats"`

	// The apps of the fleet use Value and these.
	Zones   []string `json:"zones,omitempty"`
	Budgets []string `json:"budgets,omitempty"`
	Run     string   `json:"run,omitempty"`
}

// field returns the entry of data, or the annotation, that has this name.
func (o object) field(name string) string { return o.Data[name] + o.Annotations[name] }

// snapshot holds a trial's objects by short reference: "ConfigMap/home/name".
type snapshot map[string]object

// under returns the objects whose references start with prefix.
func (s snapshot) under(prefix string) snapshot {
	found := snapshot{}
	for ref, o := range s {
		if strings.HasPrefix(ref, prefix) {
			found[ref] = o
		}
	}
	return found
}

// childrenOf returns the objects that are named after a parent, and are not parents themselves.
func (s snapshot) childrenOf(name string) snapshot {
	found := snapshot{}
	for ref, o := range s {
		if strings.HasPrefix(o.Name, name+"-") && !isParent(ref) {
			found[ref] = o
		}
	}
	return found
}

func isParent(ref string) bool {
	return strings.HasPrefix(ref, "Widget/") || strings.HasPrefix(ref, "Gadget/")
}

// isInput reports whether an object is one that rules only read.
func isInput(ref string) bool { return isParent(ref) || strings.Contains(ref, "/settings-") }
