package pass

// draft is a rendering in which bcrypt() gives a placeholder. A create is rendered in every pass, but its child seldom
// has to be made, and only then are its hashes computed. A nil draft stands for an ordinary rendering.
type draft struct {
	// placeholders counts how often an expression has got a placeholder, directly or in a var.
	placeholders int
	// vars holds the vars that depend on a placeholder, so that they end with the draft.
	vars map[string]any
}

func (d *draft) placeholderCount() int {
	if d == nil {
		return 0
	}
	return d.placeholders
}

// variable returns a var that depends on a placeholder, if the draft has computed it.
func (d *draft) variable(key string) (value any, known bool) {
	if d == nil {
		return nil, false
	}
	if value, known = d.vars[key]; known {
		d.placeholders++
	}
	return value, known
}

// TakePlaceholder implements expression.Drafter.
func (e *env) TakePlaceholder() bool {
	if e.eval.draft == nil {
		return false
	}
	e.eval.draft.placeholders++
	return true
}
