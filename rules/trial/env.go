package trial

import (
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/rules/expression"
)

// Env gives an expression some values. statusless holds the kinds that are known
// to have no status subresource, of which ready expects no status.
func Env(values expression.Values, now time.Time, statusless map[schema.GroupVersionKind]bool) expression.Env {
	return env{expression.NewEnv(values, now), statusless}
}

type env struct {
	expression.Env
	statusless map[schema.GroupVersionKind]bool
}

func (e env) HasStatus(apiVersion, kind string) bool {
	return !e.statusless[schema.FromAPIVersionAndKind(apiVersion, kind)]
}
