package marks

import (
	"time"

	"windvane.dev/windvane/engine/object"
)

// NameOf returns the text by which a record names the object that it is on. Unlike a UID, it survives a restore.
func NameOf(ref object.Ref) string {
	return ref.Kind.GroupKind().String() + "/" + ref.Namespace + "/" + ref.Name
}

// NextSerial returns the serial number of the record that replaces another. It is higher than the last whatever the
// clock says. The clock only orders records between which there was none, so that the last number was not known.
func NextSerial(last int64, now time.Time) int64 { return max(last+1, now.UnixMilli()) }
