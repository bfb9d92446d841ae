package pass

import (
	"net/url"
	"testing"
	"time"

	"windvane.dev/windvane/engine/world"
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
		if err != nil || world.HostAllowed(parsed, allowed) != want {
			t.Errorf("%s: want %v (%v)", address, want, err)
		}
	}
}

func TestRetryAfter(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for header, want := range map[string]time.Duration{
		"": 0, "soon": 0, "7": 7 * time.Second, "86400": time.Hour, "Tue, 01 Jan 2030 00:00:30 GMT": 30 * time.Second,
	} {
		if got := retryAfter(header, now); got != want {
			t.Errorf("%q gives %s", header, got)
		}
	}
}
