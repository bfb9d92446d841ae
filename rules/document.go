package rules

import (
	"strings"

	"windvane.dev/windvane/rules/suggest"
	"windvane.dev/windvane/rules/yamlnode"
)

// This file tells rules and libraries from the other documents in a file.

// isRule reports whether a document is meant to be a rule. When in doubt it says yes, because a rule that was skipped
// for a typo would count as removed. Kinds named Rule in other projects' API groups are skipped.
func isRule(root *yamlnode.Node) bool {
	kind, apiVersion := root.Get("kind").Str(), root.Get("apiVersion").Str()
	group, _, _ := strings.Cut(strings.ToLower(apiVersion), "/")
	watches := root.Get("spec").Has("watch")
	switch kind {
	case "Rule":
		return watches || MayBeOurs(apiVersion)
	case "RuleTest":
		return false
	case "":
		return watches || group == Group
	}
	return group == Group || (resemblesOurGroup(group) || apiVersion == "") && watches
}

// isLibrary reports whether a document is meant to be a library, even if its kind is misspelt. One that watches
// something is a rule with the wrong kind, which must not count as removed.
func isLibrary(root *yamlnode.Node) bool {
	kind, apiVersion := root.Get("kind").Str(), root.Get("apiVersion").Str()
	isMisspelt := apiVersion == APIVersion && suggest.Nearest(kind, []string{"Library"}) != ""
	return (kind == "Library" && MayBeOurs(apiVersion) || isMisspelt) && !root.Get("spec").Has("watch")
}

// isMistypedTest reports whether a document looks like a RuleTest with a misspelt kind. If it were treated as a rule,
// it would invalidate the rule under test, which often has the same name.
func isMistypedTest(root *yamlnode.Node) bool {
	kind, spec := root.Get("kind").Str(), root.Get("spec")
	unknownKind := kind != "Rule" && kind != "RuleTest"
	return root.Get("apiVersion").Str() == APIVersion && unknownKind && spec.Has("steps") && !spec.Has("watch")
}

// MayBeOurs reports whether an apiVersion may be meant as that of a rule: its group resembles Group, or has no dot.
func MayBeOurs(apiVersion string) bool {
	group, _, _ := strings.Cut(strings.ToLower(apiVersion), "/")
	return resemblesOurGroup(group) || !strings.Contains(group, ".")
}

func resemblesOurGroup(group string) bool {
	return strings.Contains(group, "windvane") || suggest.Nearest(group, []string{Group}) != ""
}

// embeddedDocuments reads the documents inside those of some manifests that are labelled ConfigMaps.
func embeddedDocuments(manifests []Document) (documents []Document, unreadable []*Error) {
	for _, other := range manifests {
		root := other.Root
		isConfigMap := root.Get("apiVersion").Str() == "v1" && root.Get("kind").Str() == "ConfigMap"
		if !isConfigMap || root.Get("metadata", "labels", ConfigMapLabel) == nil {
			continue
		}
		unreadable = append(unreadable, other.Errors...)
		for _, e := range root.Get("data").Pairs() {
			if e.Value.JSONType() != "string" {
				unreadable = append(unreadable, e.Key.At.Errorf("the key %s of a ConfigMap must hold text", e.Name()).
					Suggest("write | after the colon"))
				continue
			}
			read, errs := yamlnode.ReadEmbedded(e.Value)
			documents = append(documents, read...)
			unreadable = append(unreadable, errs...)
		}
	}
	return documents, unreadable
}
