package plan

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/ruleobject"
	"windvane.dev/windvane/engine/source"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/catalog"
)

// documentName identifies a rule or a library among those of an instance.
type documentName struct {
	tenant, name string
	isLibrary    bool
}

func nameOfDocument(o rules.Outline) documentName {
	return documentName{tenant: o.Tenant, name: o.Name, isLibrary: o.IsLibrary}
}

// completion works out which of an instance's rules and libraries belong with some files.
type completion struct {
	instance Instance
	// given holds the documents of the files, and known those of the instance that have been read.
	given, known map[documentName]rules.Outline
	// tenantsRead holds the tenants whose objects have been listed, and "" once the platform's sources have.
	tenantsRead map[string]bool
	// err is the first failure to read those.
	err error
}

// Load loads some files as the instance would if they took the place of its own. It adds the instance's libraries that
// they use and lack, and its rules that their libraries change. origins is as in Options.
func (in Instance) Load(ctx context.Context, files []rules.File, origins []string) (*catalog.Catalog, error) {
	c := &completion{
		instance: in, given: map[documentName]rules.Outline{}, known: map[documentName]rules.Outline{},
		tenantsRead: map[string]bool{},
	}
	outlines := rules.Outlines(in.Namespace, files...)
	for _, o := range outlines {
		c.given[nameOfDocument(o)] = o
	}
	needed := map[documentName]rules.Outline{}
	for _, o := range outlines {
		c.addLibraries(ctx, o, needed)
	}
	// running holds the revision of each rule that is added.
	running := map[string]string{}
	if slices.ContainsFunc(outlines, func(o rules.Outline) bool { return o.IsLibrary }) {
		for _, entry := range in.entries() {
			if !slices.Contains(origins, entry.Origin) && c.addIfUser(ctx, entry, needed) {
				running[entry.Name] = entry.Revision
			}
		}
	}
	if c.err != nil {
		return nil, c.err
	}
	var added []rules.File
	for name, o := range needed {
		if _, isGiven := c.given[name]; !isGiven {
			added = append(added, o.File())
		}
	}
	slices.SortFunc(added, func(a, b rules.File) int { return bytes.Compare(a.Data, b.Data) })
	loaded := catalog.LoadIn(in.Namespace, slices.Concat(files, added)...)
	loaded.Rules = slices.DeleteFunc(loaded.Rules, func(r *rules.Rule) bool { return running[r.Name] == r.Revision })
	return loaded, nil
}

// addIfUser adds a rule of the instance, with its libraries, if it is not among the files and uses a library that is.
func (c *completion) addIfUser(ctx context.Context, entry ledger.Entry, needed map[documentName]rules.Outline) bool {
	tenant := rules.ID{Name: entry.Name}.Tenant()
	name := documentName{tenant: tenant, name: strings.TrimPrefix(entry.Name, tenant+"/")}
	for _, o := range c.given {
		if !o.IsLibrary && o.Tenant == tenant && (o.Name == name.name || o.Formerly == name.name) {
			return false
		}
	}
	c.readSources(ctx, tenant)
	rule, found := c.known[name]
	if !found || !entry.RemovedAt.IsZero() {
		return false
	}
	used := map[documentName]rules.Outline{name: rule}
	c.addLibraries(ctx, rule, used)
	for library := range used {
		if _, isGiven := c.given[library]; isGiven {
			maps.Copy(needed, used)
			return true
		}
	}
	return false
}

// addLibraries adds to a set the libraries that a document uses, directly or through others.
func (c *completion) addLibraries(ctx context.Context, user rules.Outline, set map[documentName]rules.Outline) {
	for _, used := range user.Uses {
		// A tenant may use its own libraries, and the platform's.
		for _, tenant := range slices.Compact([]string{user.Tenant, ""}) {
			name := documentName{tenant: tenant, name: used, isLibrary: true}
			library, found := c.given[name]
			if !found {
				c.readSources(ctx, tenant)
				library, found = c.known[name]
			}
			if _, done := set[name]; found && !done {
				set[name] = library
				c.addLibraries(ctx, library, set)
			}
			if found {
				break
			}
		}
	}
}

// readSources reads the documents of a tenant, or of the platform for "", unless it has before.
func (c *completion) readSources(ctx context.Context, tenant string) {
	if c.tenantsRead[tenant] {
		return
	}
	c.tenantsRead[tenant] = true
	in := c.instance
	c.addStored(tenant)
	files, err := ruleobject.ListIn(ctx, in.Client, cmp.Or(tenant, in.Namespace), in.Namespace, in.Name)
	c.noteError(err)
	if tenant == "" {
		options := metav1.ListOptions{LabelSelector: rules.ConfigMapLabel + "=" + in.Name}
		list, err := kube.FromUnstructured[corev1.ConfigMapList](
			in.Client.DynamicFor(kube.ConfigMaps(), in.Namespace).List(ctx, options))
		c.noteError(err)
		for i := range list.Items {
			files = append(files, source.FilesOf(&list.Items[i])...)
		}
	}
	for _, o := range rules.Outlines(in.Namespace, files...) {
		c.known[nameOfDocument(o)] = o
	}
}

// addStored adds the documents in the ledger, for rules whose source cannot be read, as a file of the engine cannot.
func (c *completion) addStored(tenant string) {
	copies := map[string][]rules.Outline{}
	for _, entry := range c.instance.entries() {
		if (rules.ID{Name: entry.Name}).Tenant() != tenant || !entry.RemovedAt.IsZero() {
			continue
		}
		text := rules.File{Name: entry.Source, Data: []byte(cmp.Or(entry.HeldText, entry.CandidateText, entry.Text))}
		for _, o := range rules.Outlines(c.instance.Namespace, text) {
			if !o.IsCopy {
				c.known[nameOfDocument(o)] = o
			} else if tenant == "" {
				copies[o.Name] = append(copies[o.Name], o)
			}
		}
	}
	for _, ofOneLibrary := range copies {
		joined := rules.JoinCopies(ofOneLibrary)
		c.known[nameOfDocument(joined)] = joined
	}
}

// noteError keeps the first error. A source that the user may not read is none: the ledger may have what is needed, and
// otherwise the rule reports the library that it lacks.
func (c *completion) noteError(err error) {
	if c.err == nil && !apierrors.IsForbidden(err) {
		c.err = err
	}
}

// hasText reports whether Load could tell which libraries a rule of the instance uses.
func (in Instance) hasText(entry ledger.Entry) bool {
	inCluster := slices.Contains([]string{source.ConfigMaps, ruleobject.Origin, ruleobject.TenantOrigin}, entry.Origin)
	return entry.Text != "" || !in.Keyless || inCluster
}
