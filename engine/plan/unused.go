package plan

import (
	"path/filepath"
	"slices"
	"strings"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/catalog"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/openapi"
)

// Unused is a manifest among the files of a plan that has no effect on it.
type Unused struct {
	// Position is the manifest's file and line.
	Position string `json:"position"`
	Kind     string `json:"kind,omitempty"`
	Name     string `json:"name,omitempty"`
	Reason   string `json:"reason"`
}

// String returns the kind, the name and the position, as far as the manifest has them.
func (u Unused) String() string {
	return strings.TrimSpace(strings.TrimSpace(u.Kind+" "+u.Name) + " (" + u.Position + ")")
}

func unusedManifest(d rules.Document, reason string) Unused {
	return Unused{
		Position: d.String(),
		Kind:     object.TextAt(d.Value, "kind"),
		Name:     merge.ScalarAt(d.Value, "metadata", "name"),
		Reason:   reason,
	}
}

// unusedAmongRules lists the manifests in the rule files that a user may take for a part of the plan. Those that hold
// rules or schemas are used, and a RuleTest is never applied.
func unusedAmongRules(files *catalog.Catalog, with []rules.Document) (unused []Unused) {
	given := map[string]bool{}
	for _, d := range with {
		given[absolute(d.File)] = true
	}
	for _, d := range files.Others {
		kind := merge.KindOf(d.Value)
		holdsRules := kind.Kind == "ConfigMap" && fields.Path{"metadata", "labels", rules.ConfigMapLabel}.Get(d.Value) != nil
		if !holdsRules && kind.Group != rules.Group && !openapi.IsCRD(d.Value) && !given[absolute(d.File)] {
			unused = append(unused, unusedManifest(d, "only --with takes a manifest as applied"))
		}
	}
	return unused
}

func absolute(path string) string {
	full, _ := filepath.Abs(path) // It fails only without a working directory, in which case no file has been read.
	return full
}

// isRuleFile reports whether a file is one of the rule paths, or inside one.
func (o Options) isRuleFile(name string) bool {
	return slices.ContainsFunc(o.Origins, func(origin string) bool {
		relative, err := filepath.Rel(origin, absolute(name))
		return err == nil && filepath.IsLocal(relative)
	})
}
