package clusters

// Gather forwards to BatchWatches.
//
//go:fix inline
func (p *Pool) Gather() (done func()) { return p.BatchWatches() }
