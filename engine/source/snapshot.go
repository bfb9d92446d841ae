package source

import (
	"bytes"
	"maps"
	"slices"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules"
)

// Snapshot is all that one origin holds at a moment.
type Snapshot struct {
	// Origin is an absolute path, or ConfigMaps.
	Origin string
	Files  []rules.File
	// Err says that the origin cannot be read, which is not the same as holding no files.
	Err error
	// Unreadable says, by path, why a file or folder below the origin cannot be read. It may hold any rule.
	Unreadable map[string]string
	// Broken says the same of links that are not named like rule files. One may have led to a folder.
	Broken map[string]string
	// Objects gives the ConfigMap of each file that came from one, by the file's name.
	Objects map[string]*object.Object
}

// same reports whether a snapshot tells nothing that the other did not.
func (s Snapshot) same(other Snapshot) bool {
	if s.Origin != other.Origin || !maps.Equal(s.Unreadable, other.Unreadable) || !maps.Equal(s.Broken, other.Broken) {
		return false
	}
	if s.Err != nil || other.Err != nil {
		return s.Err != nil && other.Err != nil && s.Err.Error() == other.Err.Error()
	}
	return slices.EqualFunc(s.Files, other.Files, func(a, b rules.File) bool {
		holder, otherHolder := s.Objects[a.Name], other.Objects[b.Name]
		return a.Name == b.Name && bytes.Equal(a.Data, b.Data) && (holder == nil || holder.UID == otherHolder.UID)
	})
}
