// Package e2e tests the windvane binary against a real control plane. The
// package harness shows how a test is written.
package e2e

import (
	"testing"

	"windvane.dev/windvane/test/harness"
)

var suite harness.Suite

func TestMain(m *testing.M) { suite.Main(m) }

// Some tests assert that these texts are not in the engine's log. Another test waits for each of them, so rewording a
// message cannot leave a check that always passes.
const (
	logForbidden = `"msg":"Forbidden`
	logInvalid   = "Invalid"
	logRemoved   = "emoved"
	logAbandoned = "has given up"
)
