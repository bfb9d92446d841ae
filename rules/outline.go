package rules

import (
	"encoding/json"
	"slices"

	"windvane.dev/windvane/rules/yamlnode"
)

// Outline is what can be told of a rule or a library without compiling it, and so without its libraries.
type Outline struct {
	// Tenant is the namespace of a tenant's document, and empty for one of the platform.
	Tenant, Name, Formerly string
	IsLibrary              bool
	// IsCopy is true for a library in a Rule.Text, which has only the parts that the rule uses.
	IsCopy bool
	// Uses names the libraries that the document uses.
	Uses []string

	document Document
}

// Outlines returns those of the rules and libraries in some files, including the ones inside ConfigMap manifests.
// namespace is the engine's. It skips what does not parse.
func Outlines(namespace string, files ...File) (outlines []Outline) {
	var documents []Document
	for _, file := range files {
		read, _ := yamlnode.Read(file)
		embedded, _ := embeddedDocuments(read)
		documents = slices.Concat(documents, read, embedded)
	}
	loader := InstanceLoader{Namespace: namespace}
	for _, document := range documents {
		root := document.Root
		if !isLibrary(root) && !isRule(root) {
			continue
		}
		name := nameOfLibrary(document)
		outlines = append(outlines, Outline{
			Tenant: loader.tenantOf(root), Name: name.name, Formerly: root.Get("spec", "formerly").Str(),
			IsLibrary: isLibrary(root), IsCopy: name.rule != "", Uses: usedNames(document), document: document,
		})
	}
	return outlines
}

// File returns a file that holds only the outline's document.
func (o Outline) File() File {
	if o.document.Source != "" {
		return File{Name: o.document.File, Data: []byte(o.document.Source)}
	}
	data, _ := json.Marshal(o.document.Value) // It has been decoded from YAML.
	return File{Name: o.document.File, Data: data}
}

// JoinCopies returns a library with all the parts that some copies of it have.
func JoinCopies(copies []Outline) Outline {
	spec := map[string]any{}
	joined := Outline{Name: copies[0].Name, IsLibrary: true}
	for _, c := range copies {
		joined.Uses = append(joined.Uses, c.Uses...)
		for _, section := range c.document.Root.Get("spec").Pairs() {
			parts, _ := spec[section.Name()].(map[string]any)
			if parts == nil {
				parts = map[string]any{}
				spec[section.Name()] = parts
			}
			for _, part := range section.Value.Pairs() {
				parts[part.Name()] = part.Value.Value
			}
		}
	}
	joined.document.File = "what the running rules use of library " + joined.Name
	joined.document.Value = map[string]any{
		"apiVersion": APIVersion, "kind": "Library", "metadata": map[string]any{"name": joined.Name}, "spec": spec,
	}
	return joined
}
