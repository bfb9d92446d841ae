package object

import (
	"bytes"
	"math"
	"time"
)

// Timestamp is a time that an API server has set, in seconds since 1970. Zero means unknown.
// It takes a sixth of the memory of a time.Time.
type Timestamp uint32

// TimestampOf converts a time. One that is out of range, such as the zero time, is unknown.
func TimestampOf(moment time.Time) Timestamp {
	if seconds := moment.Unix(); seconds > 0 && seconds <= math.MaxUint32 {
		return Timestamp(seconds)
	}
	return 0
}

// readTimestamp reads a JSON value. Anything but a time in RFC 3339 is unknown.
func readTimestamp(s *scanner) Timestamp {
	moment, err := time.Parse(time.RFC3339, string(bytes.Trim(s.raw(), `"`)))
	if err != nil {
		return 0
	}
	return TimestampOf(moment)
}
