package engine

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/source"
	"windvane.dev/windvane/rules"
)

// wish is what the sources say that a rule should be.
type wish struct {
	place
	// rule is nil if the rule is removed, or if problem says why its text does not load.
	rule     *rules.Rule
	revision string
	problem  string
	// heir names the rule that is formerly this one.
	heir string
}

// place is where a rule's text lies.
type place struct {
	origin, file string
	configMap    *object.Object
}

func (w *wish) removed() bool { return w.rule == nil && w.problem == "" }

func (w *wish) same(other *wish) bool {
	return w.origin == other.origin && w.file == other.file && w.revision == other.revision && w.problem == other.problem && w.heir == other.heir &&
		(w.rule == nil) == (other.rule == nil) && (w.rule == nil || w.rule.Approved == other.rule.Approved)
}

// shelf is what all sources hold at one moment.
type shelf struct {
	snapshots []source.Snapshot
	set       *rules.Set
	// places goes by the name of a file.
	places map[string]place
}

func newShelf(snapshots []source.Snapshot) *shelf {
	s := &shelf{snapshots: snapshots, places: map[string]place{}}
	var files []rules.File
	for _, snapshot := range snapshots {
		for _, file := range snapshot.Files {
			if _, twice := s.places[file.Name]; !twice {
				files = append(files, file)
				s.places[file.Name] = place{snapshot.Origin, file.Name, snapshot.Objects[file.Name]}
			}
		}
	}
	s.set = rules.Load(files...)
	for _, snapshot := range snapshots {
		for _, path := range slices.Sorted(maps.Keys(snapshot.Unreadable)) {
			if _, twice := s.places[path]; !twice {
				s.places[path] = place{origin: snapshot.Origin, file: path}
				s.set.Unreadable = append(s.set.Unreadable, &rules.Error{Position: rules.Position{File: path}, Message: "cannot be read: " + snapshot.Unreadable[path]})
			}
		}
	}
	return s
}

// wishes gives the wish for each rule on the shelf, and for each known one whose source this run has.
// ran reports whether a rule has ever had a good revision.
func (s *shelf) wishes(known map[string]place, ran func(rule string) bool) map[string]*wish {
	wishes := map[string]*wish{}
	for _, rule := range s.set.Rules {
		w := &wish{place: s.places[rule.Position.File], rule: rule, revision: rule.Revision}
		if err := ledger.CheckText(rule.Text); err != nil {
			w.rule, w.problem = nil, fmt.Sprintf("%s: %v", rule.Position, err)
		}
		wishes[rule.Name] = w
	}
	for _, invalid := range s.set.Invalid {
		if wishes[invalid.Name] == nil {
			wishes[invalid.Name] = &wish{place: s.places[invalid.Position.File], revision: invalid.Revision, problem: describe(invalid.Errors)}
		}
	}
	for name, was := range known {
		heir := slices.IndexFunc(s.set.Rules, func(rule *rules.Rule) bool { return rule.Formerly == name })
		origin := slices.IndexFunc(s.snapshots, func(snapshot source.Snapshot) bool { return snapshot.Origin == was.origin })
		if now, there := s.places[was.file]; there && now.origin == was.origin {
			was = now
		}
		switch {
		case wishes[name] != nil:
		case heir >= 0:
			wishes[name] = &wish{place: was, heir: s.set.Rules[heir].Name}
		case origin >= 0:
			wishes[name] = &wish{place: was, problem: s.doubt(s.snapshots[origin], was.file, ran)}
		}
	}
	return wishes
}

// doubt says why a rule that is not found may still be there. It is empty if the rule is gone.
func (s *shelf) doubt(snapshot source.Snapshot, file string, ran func(rule string) bool) string {
	if snapshot.Err != nil {
		return snapshot.Err.Error()
	}
	for link, why := range snapshot.Broken {
		if strings.HasPrefix(file, link+string(filepath.Separator)) {
			return link + ": cannot be read: " + why
		}
	}
	doubt := ""
	for _, err := range s.set.Unreadable {
		if err.File == file {
			return describe([]*rules.Error{err})
		}
		if doubt == "" && s.places[err.File].origin == snapshot.Origin {
			doubt = "the rule is not found, but may be in a file that does not parse or cannot be read: " + err.Error()
		}
	}
	// One edit may have renamed the rule and broken it.
	for _, invalid := range s.set.Invalid {
		if invalid.Position.File == file && !ran(invalid.Name) {
			return describe(invalid.Errors)
		}
	}
	return doubt
}

func describe(errs []*rules.Error) string {
	if len(errs) > 1 {
		return fmt.Sprintf("%v (and %d more; windvane check lists them)", errs[0], len(errs)-1)
	}
	return errs[0].Error()
}
