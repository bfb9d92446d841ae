package marks

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
)

// Claim names the instance, rule and parent on whose behalf a child was created or a target was patched.
type Claim struct {
	Instance string `json:"instance"`
	Rule     string `json:"rule"`
	Parent   Parent `json:"parent"`
}

// Parent identifies the watched object in a Claim.
type Parent struct {
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Namespace  string    `json:"namespace,omitempty"`
	Name       string    `json:"name"`
	UID        types.UID `json:"uid"`
}

// Claim returns the claim that a rule of this instance makes on behalf of a parent.
func (s *Signer) Claim(rule string, parent *object.Object) Claim {
	apiVersion, kind := parent.Kind.ToAPIVersionAndKind()
	return Claim{
		Instance: s.instance,
		Rule:     rule,
		Parent:   Parent{APIVersion: apiVersion, Kind: kind, Namespace: parent.Namespace, Name: parent.Name, UID: parent.UID},
	}
}

// Ref returns a reference to the parent, in the API version in which it was watched.
func (p Parent) Ref() object.Ref {
	return object.Ref{Kind: schema.FromAPIVersionAndKind(p.APIVersion, p.Kind), Namespace: p.Namespace, Name: p.Name}
}

// Claims returns the claims in an object's child mark and revert records. It does not verify their signatures.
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

// NamesAny reports whether a claim on an object names one of these rules. The object may be nil.
//
// Every rule calls this for events on every other rule's children, so it searches the text and decodes no JSON. That
// works for the compact JSON that a Signer writes.
func NamesAny(o *object.Object, rules []string) bool {
	return o != nil && slices.ContainsFunc(o.Annotations, func(annotation object.Pair) bool {
		_, rest, _ := strings.Cut(annotation.Value, `"rule":"`)
		rule, _, _ := strings.Cut(rest, `"`)
		return holdsClaim(annotation) && slices.Contains(rules, rule)
	})
}

// Signed reports whether the object carries this claim with a valid signature of this instance.
func (s *Signer) Signed(o *object.Object, claim Claim) bool {
	mark, verified := s.ReadChild(o)
	return verified && mark.Claim == claim || s.ReadReverts(o)[RevertAnnotation(claim)].Claim == claim
}

// Parents returns the parents that an object's Claims name, without API versions. It does not verify signatures.
func Parents(o *object.Object) []object.Ref {
	var parents []object.Ref
	for _, claim := range Claims(o) {
		parents = append(parents, claim.Parent.Ref().Unversioned())
	}
	return parents
}
