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

// libraryResolver works out which of an instance's rules and libraries belong with some files.
type libraryResolver struct {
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
	l := &libraryResolver{
		instance: in, given: map[documentName]rules.Outline{}, known: map[documentName]rules.Outline{},
		tenantsRead: map[string]bool{},
	}
	outlines := rules.Outlines(in.Namespace, files...)
	for _, o := range outlines {
		l.given[nameOfDocument(o)] = o
	}
	needed := map[documentName]rules.Outline{}
	for _, o := range outlines {
		l.addLibraries(ctx, o, needed)
	}
	// running holds the revision of each rule that is added.
	running := map[string]string{}
	if slices.ContainsFunc(outlines, func(o rules.Outline) bool { return o.IsLibrary }) {
		for _, entry := range in.entries() {
			if !slices.Contains(origins, entry.Origin) && l.addIfUser(ctx, entry, needed) {
				running[entry.Name] = entry.Revision
			}
		}
	}
	if l.err != nil {
		return nil, l.err
	}
	var added []rules.File
	for name, o := range needed {
		if _, isGiven := l.given[name]; !isGiven {
			added = append(added, o.File())
		}
	}
	slices.SortFunc(added, func(a, b rules.File) int { return bytes.Compare(a.Data, b.Data) })
	loaded := catalog.LoadIn(in.Namespace, slices.Concat(files, added)...)
	loaded.Rules = slices.DeleteFunc(loaded.Rules, func(r *rules.Rule) bool { return running[r.Name] == r.Revision })
	return loaded, nil
}

// addIfUser adds a rule of the instance, with its libraries, if it is not among the files and uses a library that is.
func (l *libraryResolver) addIfUser(
	ctx context.Context, entry ledger.Entry, needed map[documentName]rules.Outline,
) bool {
	tenant := rules.ID{Name: entry.Name}.Tenant()
	name := documentName{tenant: tenant, name: strings.TrimPrefix(entry.Name, tenant+"/")}
	for _, o := range l.given {
		if !o.IsLibrary && o.Tenant == tenant && (o.Name == name.name || o.Formerly == name.name) {
			return false
		}
	}
	l.readSources(ctx, tenant)
	rule, found := l.known[name]
	if !found || !entry.RemovedAt.IsZero() {
		return false
	}
	used := map[documentName]rules.Outline{name: rule}
	l.addLibraries(ctx, rule, used)
	for library := range used {
		if _, isGiven := l.given[library]; isGiven {
			maps.Copy(needed, used)
			return true
		}
	}
	return false
}

// addLibraries adds to a set the libraries that a document uses, directly or through others.
func (l *libraryResolver) addLibraries(ctx context.Context, user rules.Outline, set map[documentName]rules.Outline) {
	for _, used := range user.Uses {
		// A tenant may use its own libraries, and the platform's.
		for _, tenant := range slices.Compact([]string{user.Tenant, ""}) {
			name := documentName{tenant: tenant, name: used, isLibrary: true}
			library, found := l.given[name]
			if !found {
				l.readSources(ctx, tenant)
				library, found = l.known[name]
			}
			if _, done := set[name]; found && !done {
				set[name] = library
				l.addLibraries(ctx, library, set)
			}
			if found {
				break
			}
		}
	}
}

// readSources reads the documents of a tenant, or of the platform for "", unless it has before.
func (l *libraryResolver) readSources(ctx context.Context, tenant string) {
	if l.tenantsRead[tenant] {
		return
	}
	l.tenantsRead[tenant] = true
	in := l.instance
	l.addStored(tenant)
	files, err := ruleobject.ListIn(ctx, in.Client, cmp.Or(tenant, in.Namespace), in.Namespace, in.Name)
	l.noteError(err)
	if tenant == "" {
		options := metav1.ListOptions{LabelSelector: rules.ConfigMapLabel + "=" + in.Name}
		list, err := kube.FromUnstructured[corev1.ConfigMapList](
			in.Client.DynamicFor(kube.ConfigMaps(), in.Namespace).List(ctx, options))
		l.noteError(err)
		for i := range list.Items {
			files = append(files, source.FilesOf(&list.Items[i])...)
		}
	}
	for _, o := range rules.Outlines(in.Namespace, files...) {
		l.known[nameOfDocument(o)] = o
	}
}

// addStored adds the documents in the ledger, for rules whose source cannot be read, as a file of the engine cannot.
func (l *libraryResolver) addStored(tenant string) {
	copies := map[string][]rules.Outline{}
	for _, entry := range l.instance.entries() {
		if (rules.ID{Name: entry.Name}).Tenant() != tenant || !entry.RemovedAt.IsZero() {
			continue
		}
		text := rules.File{Name: entry.Source, Data: []byte(cmp.Or(entry.HeldText, entry.CandidateText, entry.Text))}
		for _, o := range rules.Outlines(l.instance.Namespace, text) {
			if !o.IsCopy {
				l.known[nameOfDocument(o)] = o
			} else if tenant == "" {
				copies[o.Name] = append(copies[o.Name], o)
			}
		}
	}
	for _, ofOneLibrary := range copies {
		joined := rules.JoinCopies(ofOneLibrary)
		l.known[nameOfDocument(joined)] = joined
	}
}

// noteError keeps the first error. A source that the user may not read is none: the ledger may have what is needed, and
// otherwise the rule reports the library that it lacks.
func (l *libraryResolver) noteError(err error) {
	if l.err == nil && !apierrors.IsForbidden(err) {
		l.err = err
	}
}

// hasText reports whether Load could tell which libraries a rule of the instance uses.
func (in Instance) hasText(entry ledger.Entry) bool {
	inCluster := slices.Contains([]string{source.ConfigMaps, ruleobject.Origin, ruleobject.TenantOrigin}, entry.Origin)
	return entry.Text != "" || !in.Keyless || inCluster
}
