// Package source reads rule files from a path or from ConfigMaps, and watches them for changes.
package source

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules"
)

// Source supplies rule files to the engine.
type Source interface {
	// Watch calls deliver with the source's whole content, first when it has been read and then after each change.
	// It blocks until ctx is done or nothing more can change, and returns an error only if it cannot start. A failure
	// to read is delivered as a Snapshot.
	Watch(ctx context.Context, deliver func(Snapshot)) error
}

// Snapshot is the whole content of one Source at one moment.
type Snapshot struct {
	// Origin identifies the source in the ledger. It is an absolute path, or a word such as the constant ConfigMaps.
	Origin string
	Files  []rules.File
	// Err is set if the source cannot be read. Unlike an empty source, that does not remove its rules.
	Err error
	// Unreadable maps each file or folder that cannot be read to the reason. Any missing rule may be in one of them.
	Unreadable map[string]string
	// Broken maps each broken symbolic link that is not named like a rule file to the reason. Such a link is not an
	// error, but it may have pointed to a folder of rules.
	Broken map[string]string
	// Objects maps the name of each file that came from the cluster to the object that holds it.
	Objects map[string]Holder
}

// Holder identifies the ConfigMap, Rule or Library that holds a file.
type Holder struct {
	object.Ref
	// UID is how Events refer to the object.
	UID types.UID
	// Generation is zero for a ConfigMap.
	Generation int64
}

// Equal reports whether two snapshots have the same files, in the same objects, and the same errors.
func (s Snapshot) Equal(other Snapshot) bool {
	if s.Origin != other.Origin || !maps.Equal(s.Unreadable, other.Unreadable) || !maps.Equal(s.Broken, other.Broken) {
		return false
	}
	if s.Err != nil || other.Err != nil {
		return s.Err != nil && other.Err != nil && s.Err.Error() == other.Err.Error()
	}
	sameFile := func(a, b rules.File) bool { return a.Name == b.Name && bytes.Equal(a.Data, b.Data) }
	return maps.Equal(s.Objects, other.Objects) && slices.EqualFunc(s.Files, other.Files, sameFile)
}
