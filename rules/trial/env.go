package trial

import (
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/rules/expression"
)

// Env returns an expression.Env with fixed values. statusless lists the kinds that are known to have no status
// subresource, so that ready() does not wait for a controller to write their status.
func Env(values expression.Values, now time.Time, statusless map[schema.GroupVersionKind]bool) expression.Env {
	return env{Env: expression.NewEnv(values, now), statusless: statusless}
}

type env struct {
	expression.Env
	statusless map[schema.GroupVersionKind]bool
}

func (e env) HasStatus(apiVersion, kind string) bool {
	return !e.statusless[schema.FromAPIVersionAndKind(apiVersion, kind)]
}
