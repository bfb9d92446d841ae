package engine

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/source"
	"windvane.dev/windvane/rules"
)

// ruleSet is the loaded content of all sources at one moment.
type ruleSet struct {
	snapshots []source.Snapshot
	loaded    *rules.Set
	// locations is keyed by file name. A file that two sources contain belongs to the first.
	locations map[string]location
	// unreadableObjects holds the errors of Rule and Library objects that cannot be read. Each object's status shows
	// its own, and no other rule can be hidden in it, so they are not in loaded.Unreadable.
	unreadableObjects []*rules.Error
}

func loadRuleSet(loader *rules.InstanceLoader, snapshots []source.Snapshot) *ruleSet {
	s := &ruleSet{snapshots: snapshots, locations: map[string]location{}}
	var files []rules.File
	for _, snapshot := range snapshots {
		for _, file := range snapshot.Files {
			if s.addFile(snapshot, file.Name) {
				files = append(files, file)
			}
		}
	}
	s.loaded = loader.Load(files...)
	for _, snapshot := range snapshots {
		for _, path := range slices.Sorted(maps.Keys(snapshot.Unreadable)) {
			if s.addFile(snapshot, path) {
				s.loaded.Unreadable = append(s.loaded.Unreadable, &rules.Error{
					Position: rules.Position{File: path},
					Message:  "cannot be read: " + snapshot.Unreadable[path],
				})
			}
		}
	}
	s.loaded.Unreadable = slices.DeleteFunc(s.loaded.Unreadable, func(err *rules.Error) bool {
		inObject := isObjectOrigin(s.locations[err.File].origin)
		if inObject {
			s.unreadableObjects = append(s.unreadableObjects, err)
		}
		return inObject
	})
	return s
}

// addFile records a file's location, and reports whether no earlier source had that file.
func (s *ruleSet) addFile(snapshot source.Snapshot, name string) bool {
	_, duplicate := s.locations[name]
	if !duplicate {
		s.locations[name] = location{origin: snapshot.Origin, file: name, holder: snapshot.Objects[name]}
	}
	return !duplicate
}

// desiredRules returns the desired state of each rule in the set, and of each known rule that is missing from it.
// known holds the last location of every rule that the engine has seen, and hasRun reports whether a rule has ever had
// a good revision. A known rule from a source that this process was not given is left out, and so is left alone.
func (s *ruleSet) desiredRules(known map[rules.ID]location, hasRun func(name string) bool) map[rules.ID]*desiredRule {
	desired := map[rules.ID]*desiredRule{}
	for _, rule := range s.loaded.Rules {
		d := &desiredRule{location: s.locations[rule.Position.File], revision: rule.Revision}
		if err := ledger.CheckText(rule.Text); err != nil {
			d.loadError = fmt.Sprintf("%s: %v", rule.Position, err)
		} else {
			d.rule = rule
		}
		desired[rule.ID()] = d
	}
	for _, invalid := range s.loaded.Invalid {
		if id := (rules.ID{Name: invalid.Name}); desired[id] == nil {
			desired[id] = s.invalidRule(invalid.Position.File, invalid.Revision, invalid.Errors)
		}
	}
	// The name of a Rule object is known even if its text cannot be read.
	for _, err := range s.unreadableObjects {
		if id, isRule := s.locations[err.File].ruleObjectID(); isRule && desired[id] == nil {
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

func (s *ruleSet) invalidRule(file, revision string, errs []*rules.Error) *desiredRule {
	d := &desiredRule{location: s.locations[file], revision: revision, loadError: summarize(errs)}
	d.errors = errs
	return d
}

// missingRule returns the desired state of a known rule that is not in the set, or nil if it is from another source.
func (s *ruleSet) missingRule(id rules.ID, last location, hasRun func(name string) bool) *desiredRule {
	// If the file still exists, its current location has the ConfigMap on which to record Events.
	if current, exists := s.locations[last.file]; exists && current.origin == last.origin {
		last = current
	}
	last.errors = nil
	for _, rule := range s.loaded.Rules {
		if rule.Formerly == id.Name {
			return &desiredRule{location: last, successor: rule.Name}
		}
	}
	for _, snapshot := range s.snapshots {
		if snapshot.Origin == last.origin {
			return &desiredRule{location: last, loadError: s.errorHidingRule(snapshot, last.file, hasRun)}
		}
	}
	return nil
}

// errorHidingRule returns an error that could explain why a rule that was in file is not found. If it returns "", the
// rule has really been removed. This keeps a typo or an unreadable file from releasing the rule's finalizers.
func (s *ruleSet) errorHidingRule(snapshot source.Snapshot, file string, hasRun func(name string) bool) string {
	if snapshot.Err != nil {
		return snapshot.Err.Error()
	}
	for link, reason := range snapshot.Broken {
		if strings.HasPrefix(file, link+string(filepath.Separator)) {
			return link + ": cannot be read: " + reason
		}
	}
	inOtherFile := ""
	for _, err := range s.loaded.Unreadable {
		if err.File == file {
			return err.Error()
		}
		if inOtherFile == "" && s.locations[err.File].origin == snapshot.Origin {
			inOtherFile = "the rule is not found, but may be in a file that does not parse or cannot be read: " +
				err.Error()
		}
	}
	// A new, invalid rule in the same file may be this rule, renamed and broken by one edit.
	for _, invalid := range s.loaded.Invalid {
		if invalid.Position.File == file && !hasRun(invalid.Name) {
			return summarize(invalid.Errors)
		}
	}
	return inOtherFile
}

// summarize returns the first of some errors, with the number of the others.
func summarize(errs []*rules.Error) string {
	if len(errs) > 1 {
		return fmt.Sprintf("%v (and %d more; windvane check lists them)", errs[0], len(errs)-1)
	}
	return errs[0].Error()
}
