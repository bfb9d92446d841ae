package controlplane

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// StatusConfigMaps is the Resource of the requests for the ConfigMaps in which an engine publishes its status. They are
// kept apart from "configmaps", which in most tests are the children of a rule.
const StatusConfigMaps = "status configmaps"

// IsForStatus reports whether the path and query of a request are for StatusConfigMaps.
func IsForStatus(uri string) bool {
	return strings.Contains(uri, "/configmaps/windvane-status.") ||
		strings.Contains(uri, "/configmaps?") && strings.Contains(uri, "windvane.dev%2Fstatus")
}

// Request is one request, as the API server recorded it.
type Request struct {
	// Verb is as in RBAC. A server-side apply is a "patch".
	Verb string
	// Resource includes the subresource: "widgets/status". It is empty for discovery.
	Group, Resource string
	Namespace, Name string
	URI             string
	Code            int
	// As is the user that was impersonated, if any.
	As string
	// Open is true for a watch that has not ended.
	Open bool
	// Time is when the server answered.
	Time time.Time
}

// Requests is a list of requests that can be narrowed down, and prints as a table.
type Requests []Request

// Where keeps the requests for which keep is true.
func (rs Requests) Where(keep func(Request) bool) Requests {
	var kept Requests
	for i := range rs {
		if keep(rs[i]) {
			kept = append(kept, rs[i])
		}
	}
	return kept
}

// Verb keeps the requests with any of these verbs.
func (rs Requests) Verb(verbs ...string) Requests {
	return rs.Where(func(r Request) bool { return slices.Contains(verbs, r.Verb) })
}

// Resource keeps the requests for any of these: "configmaps", "widgets/status".
func (rs Requests) Resource(resources ...string) Requests {
	return rs.Where(func(r Request) bool { return slices.Contains(resources, r.Resource) })
}

// Except drops the requests for any of these resources.
func (rs Requests) Except(resources ...string) Requests {
	return rs.Where(func(r Request) bool { return !slices.Contains(resources, r.Resource) })
}

// ExceptOwnState drops the requests for Secrets, which hold the ledger, and for the published status.
func (rs Requests) ExceptOwnState() Requests { return rs.Except("secrets", StatusConfigMaps) }

// Named keeps the requests for objects of this name.
func (rs Requests) Named(name string) Requests {
	return rs.Where(func(r Request) bool { return r.Name == name })
}

// Open keeps the watches that have not ended.
func (rs Requests) Open() Requests {
	return rs.Where(func(r Request) bool { return r.Open })
}

// Writes keeps the requests that tried to change something, whether or not they
// succeeded. Dry runs, access reviews and leases do not count.
func (rs Requests) Writes() Requests {
	writes := rs.Verb("create", "update", "patch", "delete", "deletecollection").Except("leases")
	return writes.Where(func(r Request) bool {
		isReview := r.Group == "authorization.k8s.io" || r.Group == "authentication.k8s.io"
		return !isReview && !strings.Contains(r.URI, "dryRun=All")
	})
}

// String shows the last requests, one to a line.
func (rs Requests) String() string {
	const shown = 30
	lines := []string{fmt.Sprintf("%d requests", len(rs))}
	for i := max(0, len(rs)-shown); i < len(rs); i++ {
		r := &rs[i]
		lines = append(lines, fmt.Sprintf("  %s %d %s %s", r.Time.Format("15:04:05.000"), r.Code, r.Verb, r.URI))
	}
	return strings.Join(lines, "\n")
}
