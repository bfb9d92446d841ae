package expression

// Wrapper is embedded by an Env that changes some methods of another. It is a Meter and a Drafter if that one is.
type Wrapper struct{ Env }

// Allocate implements Meter.
func (w Wrapper) Allocate(bytes int) error {
	if meter, ok := w.Env.(Meter); ok {
		return meter.Allocate(bytes)
	}
	return nil
}

// Free implements Meter.
func (w Wrapper) Free(bytes int) {
	if meter, ok := w.Env.(Meter); ok {
		meter.Free(bytes)
	}
}

// WillEncode implements Meter.
func (w Wrapper) WillEncode(bytes int) error {
	if meter, ok := w.Env.(Meter); ok {
		return meter.WillEncode(bytes)
	}
	return nil
}

// TakePlaceholder implements Drafter.
func (w Wrapper) TakePlaceholder() bool {
	drafter, ok := w.Env.(Drafter)
	return ok && drafter.TakePlaceholder()
}
