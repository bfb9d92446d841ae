package object

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/rules/fields"
)

// metadata reads an object's metadata into the fields of o, and writes the part that the set selects to the Body.
func (d *decoder) metadata(o *Object, set *fields.Set, managers ManagerScope) {
	opened := d.openObject()
	for key := range d.keys() {
		wanted := set.Child(string(key))
		switch string(key) {
		case "name":
			o.Name = string(d.text())
		case "namespace":
			o.Namespace = d.internedText()
		case "uid":
			o.UID = types.UID(d.text())
		case "resourceVersion":
			o.ResourceVersion = string(d.text())
		case "labels":
			o.Labels = d.labels(wanted)
		case "annotations":
			o.Annotations, o.AnnotationBytes = d.annotations(wanted)
		case "managedFields":
			o.Managed = d.managed(managers)
		case "creationTimestamp":
			if managers == NoManagers {
				d.projectMember(&d.scanner, key, wanted)
			} else {
				d.readAndProject(key, wanted, func(s *scanner) { o.Created = readTimestamp(s) })
			}
		case "deletionTimestamp":
			d.readAndProject(key, wanted, func(s *scanner) { o.Deleting = readTime(s) })
		case "finalizers":
			d.readAndProject(key, wanted, func(s *scanner) { o.Finalizers = d.finalizers(s) })
		case "ownerReferences":
			d.readAndProject(key, wanted, func(s *scanner) { o.Owners = d.owners(s) })
		default:
			d.projectMember(&d.scanner, key, wanted)
		}
	}
	for _, identity := range [...]Pair{
		{Key: "name", Value: o.Name},
		{Key: "namespace", Value: o.Namespace},
		{Key: "uid", Value: string(o.UID)},
	} {
		if identity.Value != "" {
			d.textMember(identity.Key, identity.Value)
		}
	}
	d.closeObject(opened)
}

// readAndProject handles a metadata field that can be needed in two places. It calls read to fill a field of Object,
// and also writes the part that the set selects to the Body.
func (d *decoder) readAndProject(key []byte, set *fields.Set, read func(*scanner)) {
	if set == nil {
		read(&d.scanner)
		return
	}
	d.key(key)
	value := d.raw()
	d.second.open(value)
	d.project(&d.second, set)
	d.endMember()
	d.second.open(value)
	read(&d.second)
	d.fail(d.second.err)
}

func readTime(s *scanner) time.Time {
	text := s.text()
	if len(text) == 0 {
		return time.Time{}
	}
	moment, err := time.Parse(time.RFC3339, string(text))
	if err != nil {
		s.fail(fmt.Errorf("%s: %w", s.in.StackPointer(), err))
	}
	return moment
}

func (d *decoder) finalizers(s *scanner) (names []string) {
	for range s.items() {
		names = append(names, d.intern(s.text()))
	}
	return names
}

func (d *decoder) owners(s *scanner) (owners []Owner) {
	for range s.items() {
		var owner Owner
		for key := range s.keys() {
			switch string(key) {
			case "uid":
				owner.UID = types.UID(d.intern(s.text()))
			case "controller":
				owner.Controller = string(s.raw()) == "true"
			default:
				s.raw()
			}
		}
		owners = append(owners, owner)
	}
	return owners
}

func (d *decoder) labels(set *fields.Set) Pairs {
	labels, _ := d.stringMap("labels", set, func([]byte) bool { return true })
	if !slices.Equal(labels, d.lastLabels) {
		d.lastLabels = append(Pairs(nil), labels...)
	}
	return d.lastLabels
}

func (d *decoder) annotations(set *fields.Set) (_ Pairs, size int) {
	own, size := d.stringMap("annotations", set, func(key []byte) bool { return bytes.HasPrefix(key, []byte(ownPrefix)) })
	return append(Pairs(nil), own...), size
}

// stringMap reads labels or annotations. It writes to the Body those that the set selects and that are not hidden, and
// omits the whole map if every key is hidden. It returns those that collect accepts, in a buffer that the next call
// overwrites, and the size of all keys and values.
func (d *decoder) stringMap(name string, set *fields.Set, collect func(key []byte) bool) (_ Pairs, size int) {
	d.pairs = d.pairs[:0]
	d.key([]byte(name))
	opened := d.openObject()
	anyVisible := false
	for rawKey := range d.keys() {
		key := d.intern(rawKey)
		collected := collect(rawKey)
		visible := !Hidden(key) && key != lastApplied
		anyVisible = anyVisible || visible
		written := visible && set.Child(key) != nil
		value := d.text()
		size += len(key) + len(value)
		if collected {
			d.pairs = append(d.pairs, Pair{Key: key, Value: d.intern(value)})
		}
		if written {
			d.key([]byte(key))
			d.quote(value)
			d.endMember()
		}
	}
	d.closeObject(opened)
	if set != nil && anyVisible {
		d.endMember()
	} else {
		d.dropMember()
	}
	return d.pairs.sorted(), size
}

// managed reads managedFields, and returns the entries whose managers are in the scope.
func (d *decoder) managed(scope ManagerScope) (entries []Ownership) {
	if scope == NoManagers {
		d.raw()
		return nil
	}
	for range d.items() {
		var entry Ownership
		if scope == AllManagers {
			entry.Details = &OwnershipDetails{}
		}
		d.fieldSet = d.fieldSet[:0]
		for key := range d.keys() {
			switch string(key) {
			case "manager":
				entry.Manager = d.internedText()
			case "operation":
				entry.Applied = string(d.text()) == "Apply"
			case "time":
				entry.Time = readTimestamp(&d.scanner)
			case "fieldsV1":
				d.fieldSet = append(d.fieldSet[:0], d.raw()...)
			default:
				d.ownershipDetail(entry.Details, key)
			}
		}
		if scope.includes(entry.Manager) {
			entry.Fields = d.canonical(d.fieldSet)
			entries = append(entries, entry)
		}
	}
	return entries
}

// ownershipDetail reads one further field of an entry of managedFields. It skips the field if details is nil.
func (d *decoder) ownershipDetail(details *OwnershipDetails, key []byte) {
	switch {
	case details != nil && string(key) == "apiVersion":
		details.APIVersion = d.internedText()
	case details != nil && string(key) == "subresource":
		details.Subresource = d.internedText()
	default:
		d.raw()
	}
}

// canonical returns a JSON value in canonical form. It borrows the end of the output buffer as scratch space.
func (d *decoder) canonical(value []byte) string {
	if len(value) == 0 {
		return ""
	}
	start := len(d.out)
	d.second.open(value)
	d.project(&d.second, d.all)
	text := d.intern(d.out[start:])
	d.out = d.out[:start]
	return text
}
