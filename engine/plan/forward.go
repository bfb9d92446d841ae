package plan

import (
	"context"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/catalog"
)

// Mistakes is Lint.
//
//go:fix inline
func (in Instance) Mistakes(ctx context.Context, files *catalog.Catalog) []*rules.Error {
	return in.Lint(ctx, files)
}
