package world

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
)

// Port returns the port of a URL, which by default is that of its scheme.
func Port(address *url.URL) string {
	return cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme])
}

// HostAllowed matches a URL against a list of host names, name:port pairs and *.suffix patterns.
func HostAllowed(address *url.URL, allowed []string) bool {
	name := strings.ToLower(address.Hostname())
	port := Port(address)
	return slices.ContainsFunc(allowed, func(pattern string) bool {
		entry := url.URL{Host: strings.ToLower(pattern)}
		suffix, wildcard := strings.CutPrefix(entry.Hostname(), "*")
		nameMatches := name == suffix || wildcard && strings.HasSuffix(name, suffix)
		return nameMatches && (entry.Port() == "" || entry.Port() == port)
	})
}
