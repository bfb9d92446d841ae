package marks

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
)

// Claim says for whom a child was made or a target patched.
type Claim struct {
	Instance string `json:"instance"`
	Rule     string `json:"rule"`
	Parent   Parent `json:"parent"`
}

// Parent is a watched object.
type Parent struct {
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Namespace  string    `json:"namespace,omitempty"`
	Name       string    `json:"name"`
	UID        types.UID `json:"uid"`
}

// Claim gives the claim of a rule of this instance on behalf of a watched object.
func (s *Signer) Claim(rule string, parent *object.Object) Claim {
	apiVersion, kind := parent.Kind.ToAPIVersionAndKind()
	return Claim{s.instance, rule, Parent{apiVersion, kind, parent.Namespace, parent.Name, parent.UID}}
}

// Ref names the parent, in the version in which it was watched.
func (p Parent) Ref() object.Ref {
	return object.Ref{Kind: schema.FromAPIVersionAndKind(p.APIVersion, p.Kind), Namespace: p.Namespace, Name: p.Name}
}

// Claims lists what an object's mark and records claim. Nothing is verified.
func Claims(o *object.Object) []Claim {
	var claims []Claim
	for _, annotation := range o.Annotations {
		if !holdsClaim(annotation) {
			continue
		}
		var claim Claim
		if _, err := unseal(annotation.Value, &claim); err == nil {
			claims = append(claims, claim)
		}
	}
	return claims
}

func holdsClaim(annotation object.Pair) bool {
	return annotation.Key == ChildAnnotation || IsRevert(annotation)
}

// NamesAny reports whether a claim on an object, as a signer spells it, names one of these rules.
// It decodes nothing, as every rule asks this about the children of every other. The object may be nil.
func NamesAny(o *object.Object, rules []string) bool {
	return o != nil && slices.ContainsFunc(o.Annotations, func(annotation object.Pair) bool {
		_, rest, _ := strings.Cut(annotation.Value, `"rule":"`)
		rule, _, _ := strings.Cut(rest, `"`)
		return holdsClaim(annotation) && slices.Contains(rules, rule)
	})
}

// Signed reports whether this instance has signed a claim on an object.
func (s *Signer) Signed(o *object.Object, claim Claim) bool {
	mark, verified := s.ReadChild(o)
	return verified && mark.Claim == claim || s.ReadReverts(o)[RevertAnnotation(claim)].Claim == claim
}

// Parents lists the parents that Claims names, without their versions.
func Parents(o *object.Object) []object.Ref {
	var parents []object.Ref
	for _, claim := range Claims(o) {
		parents = append(parents, claim.Parent.Ref().Unversioned())
	}
	return parents
}
