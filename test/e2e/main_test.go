// Package e2e tests the windvane binary against a real control plane. The
// package harness shows how a test is written.
package e2e

import (
	"testing"

	"windvane.dev/windvane/test/harness"
)

var suite harness.Suite

func TestMain(m *testing.M) { suite.Main(m) }
