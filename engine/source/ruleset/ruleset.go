// Package ruleset turns the content of all sources into the desired state of each rule. It decides whether a rule that
// is missing has been removed, or may only be hidden by an error.
package ruleset

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/engine/crd"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/ruleobject"
	"windvane.dev/windvane/engine/source"
	"windvane.dev/windvane/rules"
)

// Set is the loaded content of all sources at one moment.
type Set struct {
	Snapshots []source.Snapshot
	Loaded    *rules.Set
	// Locations is keyed by file name. A file that two sources contain belongs to the first.
	Locations map[string]Location
	// unreadableObjects holds the errors of Rule and Library objects that cannot be read. Each object's status shows
	// its own, and no other rule can be hidden in it, so they are not in loaded.Unreadable.
	unreadableObjects []*rules.Error
}

// Load compiles the files of some snapshots.
func Load(loader *rules.InstanceLoader, snapshots []source.Snapshot) *Set {
	s := &Set{Snapshots: snapshots, Locations: map[string]Location{}}
	var files []rules.File
	for _, snapshot := range snapshots {
		for _, file := range snapshot.Files {
			if s.addFile(snapshot, file.Name) {
				files = append(files, file)
			}
		}
	}
	s.Loaded = loader.Load(files...)
	for _, snapshot := range snapshots {
		for _, path := range slices.Sorted(maps.Keys(snapshot.Unreadable)) {
			if s.addFile(snapshot, path) {
				s.Loaded.Unreadable = append(s.Loaded.Unreadable, &rules.Error{
					Position: rules.Position{File: path},
					Message:  "cannot be read: " + snapshot.Unreadable[path],
				})
			}
		}
	}
	s.Loaded.Unreadable = slices.DeleteFunc(s.Loaded.Unreadable, func(err *rules.Error) bool {
		inObject := s.Locations[err.File].IsObject()
		if inObject {
			s.unreadableObjects = append(s.unreadableObjects, err)
		}
		return inObject
	})
	return s
}

// addFile records a file's location, and reports whether no earlier source had that file.
func (s *Set) addFile(snapshot source.Snapshot, name string) bool {
	_, duplicate := s.Locations[name]
	if !duplicate {
		s.Locations[name] = Location{Origin: snapshot.Origin, File: name, Holder: snapshot.Objects[name]}
	}
	return !duplicate
}

// Desired returns the desired state of each rule. entries is the ledger, and supervised holds the last Location of each
// rule that has a supervisor. Together they say which rules are known, and so are removed if the set lacks them.
func (s *Set) Desired(entries []ledger.Entry, supervised map[rules.ID]Location) map[rules.ID]*Desired {
	known, hasRun := map[rules.ID]Location{}, sets.New[string]()
	for _, entry := range entries {
		known[rules.ID{Name: entry.Name}] = Location{Origin: entry.Origin, File: entry.Source}
		if entry.Text != "" {
			hasRun.Insert(entry.Name)
		}
	}
	maps.Copy(known, supervised)
	desired := s.desiredRules(known, hasRun.Has)
	s.refuseClashes(desired, entries)
	return desired
}

// refuseClashes makes each rule invalid that defines the kind of another rule.
func (s *Set) refuseClashes(desired map[rules.ID]*Desired, entries []ledger.Entry) {
	// Compiling the last good revisions is needed only if there may be a clash.
	defines := slices.ContainsFunc(s.Loaded.Rules, func(rule *rules.Rule) bool { return rule.Definition != nil })
	if !defines {
		return
	}
	var running []*rules.Rule
	for _, entry := range entries {
		d := desired[rules.ID{Name: entry.Name}]
		switch {
		case d == nil, d.Removed() && d.Successor == "":
		case d.Rule != nil && d.Revision == entry.GoodRevision:
			running = append(running, d.Rule)
		default:
			if rule := entry.Rule(); rule != nil {
				running = append(running, rule)
			}
		}
	}
	for name, clash := range crd.Clashes(s.Loaded.Rules, running) {
		d := desired[rules.ID{Name: name}]
		d.Rule, d.LoadError = nil, clash.Error()
	}
}

// desiredRules returns the desired state of each rule in the set, and of each known rule that is missing from it.
// known holds the last Location of every rule that the engine has seen, and hasRun reports whether a rule has ever had
// a good revision. A known rule from a source that this process was not given is left out, and so is left alone.
func (s *Set) desiredRules(known map[rules.ID]Location, hasRun func(name string) bool) map[rules.ID]*Desired {
	desired := map[rules.ID]*Desired{}
	for _, rule := range s.Loaded.Rules {
		d := &Desired{Location: s.Locations[rule.Position.File], Revision: rule.Revision}
		if err := ledger.CheckText(rule.Text); err != nil {
			d.LoadError = fmt.Sprintf("%s: %v", rule.Position, err)
		} else {
			d.Rule = rule
		}
		desired[rule.ID()] = d
	}
	for _, invalid := range s.Loaded.Invalid {
		if id := (rules.ID{Name: invalid.Name}); desired[id] == nil {
			desired[id] = s.invalidRule(invalid.Position.File, invalid.Revision, invalid.Errors)
		}
	}
	// The name of a Rule object is known even if its text cannot be read.
	for _, err := range s.unreadableObjects {
		if id, isRule := s.Locations[err.File].ruleObjectID(); isRule && desired[id] == nil {
			desired[id] = s.invalidRule(err.File, "", []*rules.Error{err})
		}
	}
	for id, last := range known {
		if desired[id] != nil {
			continue
		}
		if d := s.missingRule(id, last, hasRun); d != nil {
			desired[id] = d
		}
	}
	return desired
}

func (s *Set) invalidRule(file, revision string, errs []*rules.Error) *Desired {
	d := &Desired{Location: s.Locations[file], Revision: revision, LoadError: Summarize(errs)}
	d.Errors = errs
	return d
}

// missingRule returns the desired state of a known rule that is not in the set, or nil if it is from another source.
func (s *Set) missingRule(id rules.ID, last Location, hasRun func(name string) bool) *Desired {
	// If the file still exists, its current location has the ConfigMap on which to record Events.
	if current, exists := s.Locations[last.File]; exists && current.Origin == last.Origin {
		last = current
	}
	last.Errors = nil
	for _, rule := range s.Loaded.Rules {
		if rule.Formerly == id.Name {
			return &Desired{Location: last, Successor: rule.Name}
		}
	}
	for _, snapshot := range s.Snapshots {
		if snapshot.Origin == last.Origin {
			return &Desired{Location: last, LoadError: s.errorHidingRule(snapshot, last.File, hasRun)}
		}
	}
	return nil
}

// errorHidingRule returns an error that could explain why a rule that was in file is not found. If it returns "", the
// rule has really been removed. This keeps a typo or an unreadable file from releasing the rule's finalizers.
func (s *Set) errorHidingRule(snapshot source.Snapshot, file string, hasRun func(name string) bool) string {
	if snapshot.Err != nil {
		return snapshot.Err.Error()
	}
	for link, reason := range snapshot.Broken {
		if strings.HasPrefix(file, link+string(filepath.Separator)) {
			return link + ": cannot be read: " + reason
		}
	}
	inOtherFile := ""
	for _, err := range s.Loaded.Unreadable {
		if err.File == file {
			return err.Error()
		}
		if inOtherFile == "" && s.Locations[err.File].Origin == snapshot.Origin {
			inOtherFile = "the rule is not found, but may be in a file that does not parse or cannot be read: " +
				err.Error()
		}
	}
	// A new, invalid rule in the same file may be this rule, renamed and broken by one edit.
	for _, invalid := range s.Loaded.Invalid {
		if invalid.Position.File == file && !hasRun(invalid.Name) {
			return Summarize(invalid.Errors)
		}
	}
	return inOtherFile
}

// Summarize returns the first of some errors, with the number of the others.
func Summarize(errs []*rules.Error) string {
	if len(errs) > 1 {
		return fmt.Sprintf("%v (and %d more; windvane check lists them)", errs[0], len(errs)-1)
	}
	return errs[0].Error()
}

// PublishLibraries sets the status of each Library object.
func (s *Set) PublishLibraries(sources ruleobject.Sources) {
	byFile := map[string][]*rules.Error{}
	for _, err := range s.unreadableObjects {
		byFile[err.File] = append(byFile[err.File], err)
	}
	for _, invalid := range s.Loaded.InvalidLibraries {
		byFile[invalid.Position.File] = invalid.Errors
	}
	for file, at := range s.Locations {
		if at.Holder.Kind.Kind != "Library" {
			continue
		}
		status := ruleobject.Status{State: ruleobject.Valid}
		if errs := byFile[file]; errs != nil {
			status = ruleobject.Status{
				State: ledger.Invalid, Message: Summarize(errs), Errors: ruleobject.FieldErrors(file, errs),
			}
		}
		sources.Publish(at.Origin, at.Holder, status)
	}
}
