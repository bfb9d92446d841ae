package pass

import (
	"context"
	"errors"
	"time"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/template"
)

// Evaluate renders a template as a pass would before its first action, whether or not the object matches. It only reads.
func (r *Runner) Evaluate(ctx context.Context, world World, ref object.Ref, now time.Time, t *template.Template) (value any, err error) {
	p := r.newPass(ctx, world, r.Key(ref), now, &memory{})
	p.dry = true
	if err = p.load(); err == nil {
		value, err = t.Render(p.env())
	}
	if err != nil {
		return nil, errors.New(p.message(err))
	}
	return value, nil
}
