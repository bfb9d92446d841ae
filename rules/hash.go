package rules

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/yamlnode"
)

// digests holds, for each var and look-up, a hash of its YAML and of everything that it reads.
type digests struct {
	byRoot map[expression.Root]string
	linker *linker
}

// of hashes a value together with the vars, look-ups and functions that its expressions use.
func (d digests) of(value any, sites []*site) string {
	read := d.linker.digestsOfCallees(sites)
	for _, s := range sites {
		for _, root := range s.mentions {
			if digest, ok := d.byRoot[root]; ok {
				read[root.String()] = digest
			}
		}
	}
	return revision([]any{value, read})
}

// computeHashes sets Rule.Selection, and the Shape and Digest of each action. The engine compares them between
// revisions to tell what an edit changes.
func computeHashes(g *graph, match *formula) {
	hashes := digests{byRoot: map[expression.Root]string{}, linker: g.linker}
	for _, root := range g.order {
		d := g.definitions[root]
		hashes.byRoot[root] = hashes.of(d.yaml.Value, d.sites())
	}
	spec := g.rule.spec
	g.rule.Selection = hashes.of([]any{spec.Get("watch").Plain(), spec.Get("match").Plain()}, match.sites)
	sites := g.sitesByAction()
	for action, compiled := range g.actions {
		action.Shape = hashes.of([]any{compiled.Name.Plain(), compiled.shape}, compiled.shaping)
		written := []any{compiled.YAML.Plain()}
		if group := compiled.in.group; group != nil {
			written = append(written, group.shape...)
		}
		action.Digest = hashes.of(written, sites[action])
	}
}

// manifestIdentity returns the YAML values that decide which object a manifest describes. If an identity field lies
// inside the result of an expression, that expression stands for it.
func manifestIdentity(manifest *yamlnode.Node) []any {
	values := []any{groupOf(manifest.Get("apiVersion"))}
	for _, path := range identityPaths()[1:] {
		var value any
		if holder := manifest.StringAt(path, false); holder.JSONType() != "object" {
			value = holder.Plain()
		}
		values = append(values, value)
	}
	return values
}

// groupOf drops the version of a literal apiVersion: a child stays the same object in another version.
func groupOf(apiVersion *yamlnode.Node) any {
	if !apiVersion.IsLiteral() {
		return apiVersion.Plain()
	}
	return schema.FromAPIVersionAndKind(apiVersion.Raw, "").Group
}

// revision returns a short hash of a value. It begins with a letter so that YAML never reads it as a number. The
// algorithm must never change, because revisions are stored in the ledger and approved by name.
func revision(value any) string {
	// A value that was read from YAML always marshals.
	canonical, _ := json.Marshal(value)
	sum := sha256.Sum256(canonical)
	return "r" + hex.EncodeToString(sum[:6])
}
