package world

import (
	"net/url"
	"testing"
)

func TestHostAllowed(t *testing.T) {
	allowed := []string{"api.example", "*.hooks.example", "ports.example:8443", "tls.example:443", "[::1]:80"}
	for address, want := range map[string]bool{
		"https://API.example:9/x":            true,
		"https://api.example.other.example/": false,
		"https://api.example@other.example/": false,
		"https://a.b.hooks.example/":         true,
		"https://hooks.example/":             false,
		"https://otherhooks.example/":        false,
		"https://ports.example:8443/":        true,
		"https://ports.example/":             false,
		"https://tls.example/":               true,
		"http://tls.example/":                false,
		"http://[::1]/":                      true,
	} {
		parsed, err := url.Parse(address)
		if err != nil || HostAllowed(parsed, allowed) != want {
			t.Errorf("%s: want %v (%v)", address, want, err)
		}
	}
}
