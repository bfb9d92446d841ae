package rules

import (
	"bytes"
	"maps"
	"slices"

	"windvane.dev/windvane/rules/yamlnode"
)

// InstanceLoader is a Loader that tells the platform's rules from those of tenants. Each tenant's documents are loaded
// apart from all others, so neither a name nor an error of one can affect another. It is not safe for concurrent use.
type InstanceLoader struct {
	// Namespace is the engine's namespace. A rule or a library whose metadata names another belongs to that tenant. If
	// Namespace is empty, none does.
	Namespace string

	// parsed is keyed by file name. With it, an edit of one file parses no other.
	parsed   map[string]parsedFile
	platform Loader
	tenants  map[string]*tenantLoader
}

type parsedFile struct {
	data      []byte
	documents []Document
	errors    []*Error
}

// LoadIn is Load for the engine of a namespace. See InstanceLoader.
func LoadIn(namespace string, files ...File) *Set {
	return (&InstanceLoader{Namespace: namespace}).Load(files...)
}

// LoadWithFallback is LoadIn with libraries for the platform's rules to use where the files have none of that name.
func LoadWithFallback(namespace string, fallback Libraries, files ...File) *Set {
	loader := InstanceLoader{Namespace: namespace, platform: Loader{Fallback: fallback}}
	return loader.Load(files...)
}

// LoadStored compiles the Text of the rule that has a name, as a tenant rule if the name is that of one. It returns nil
// if the text does not load.
func LoadStored(name string, text File) *Rule {
	set := Load(text)
	if namespace := (ID{Name: name}).Tenant(); namespace != "" {
		(&tenantLoader{namespace: namespace}).confineAll(set)
	}
	if len(set.Rules) != 1 {
		return nil
	}
	return set.Rules[0]
}

// Load returns the platform's rules, followed by those of each tenant. An unchanged rule is the same *Rule as in the
// previous call.
func (l *InstanceLoader) Load(files ...File) *Set {
	byTenant := map[string][]Document{}
	// An object that does not parse hides no library, so the platform's errors must not quote it.
	var unreadable, unreadableObjects []*Error
	for i, file := range l.parse(files) {
		if files[i].Object {
			unreadableObjects = append(unreadableObjects, file.errors...)
		} else {
			unreadable = append(unreadable, file.errors...)
		}
		for _, document := range file.documents {
			tenant := l.tenantOf(document.Root)
			byTenant[tenant] = append(byTenant[tenant], document)
		}
	}
	all := l.platform.newSet(byTenant[""], unreadable)
	all.Unreadable = append(all.Unreadable, unreadableObjects...)
	delete(byTenant, "")

	public, previous := all.Libraries.Public(), l.tenants
	l.tenants = map[string]*tenantLoader{}
	for _, namespace := range slices.Sorted(maps.Keys(byTenant)) {
		tenant := previous[namespace]
		if tenant == nil {
			tenant = &tenantLoader{namespace: namespace, loader: Loader{maxBytes: MaxTenantSize}}
		}
		l.tenants[namespace] = tenant
		set := tenant.load(byTenant[namespace], public)
		all.Rules = append(all.Rules, set.Rules...)
		all.Invalid = append(all.Invalid, set.Invalid...)
		all.Unreadable = append(all.Unreadable, set.Unreadable...)
		all.InvalidLibraries = append(all.InvalidLibraries, set.InvalidLibraries...)
		all.Others = append(all.Others, set.Others...)
	}
	return all
}

func (l *InstanceLoader) parse(files []File) []parsedFile {
	previous := l.parsed
	l.parsed = map[string]parsedFile{}
	all := make([]parsedFile, len(files))
	for i, file := range files {
		parsed, known := previous[file.Name]
		if !known || !bytes.Equal(parsed.data, file.Data) {
			parsed = parsedFile{data: file.Data}
			parsed.documents, parsed.errors = yamlnode.Read(file)
		}
		l.parsed[file.Name], all[i] = parsed, parsed
	}
	return all
}

// tenantOf returns the namespace of a tenant's rule or library, and "" for any other document.
func (l *InstanceLoader) tenantOf(root *yamlnode.Node) string {
	namespace := root.Get("metadata", "namespace").Str()
	if l.Namespace == "" || namespace == l.Namespace || !isLibrary(root) && !isRule(root) {
		return ""
	}
	return namespace
}

// tenantLoader loads the documents of one tenant.
type tenantLoader struct {
	namespace string
	loader    Loader
	// confined holds the result of confine for each rule of the last set.
	confined map[*Rule]compiled
	// last was loaded from documents.
	last      *Set
	documents []Document
}

// load does no work unless the tenant's documents or the public libraries have changed.
func (t *tenantLoader) load(documents []Document, public Libraries) *Set {
	sameDocuments := slices.EqualFunc(t.documents, documents, func(a, b Document) bool { return a.Root == b.Root })
	if !sameDocuments || !maps.EqualFunc(t.loader.Shared.byName, public.byName, slices.Equal) {
		t.documents, t.loader.Shared = documents, public
		t.last = t.loader.newSet(documents, nil)
		t.confineAll(t.last)
	}
	return t.last
}

// confineAll turns the rules of a set into tenant rules.
func (t *tenantLoader) confineAll(set *Set) {
	for i := range set.Invalid {
		set.Invalid[i].Name = TenantID(t.namespace, set.Invalid[i].Name).Name
	}
	previous, loaded := t.confined, set.Rules
	t.confined, set.Rules = map[*Rule]compiled{}, nil
	for _, rule := range loaded {
		result, unchanged := previous[rule]
		if !unchanged {
			result = confine(rule, t.namespace)
		}
		t.confined[rule] = result
		set.add(&candidate{rule: result.rule, Report: yamlnode.Report{Errors: result.errors}})
	}
}
