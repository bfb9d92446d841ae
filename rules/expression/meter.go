package expression

import "windvane.dev/windvane/rules/jsonvalue"

// Meter is an Env that limits the memory of all its evaluations together. The budget of steps limits only one.
type Meter interface {
	// Allocate accounts for memory that is about to be used. An error aborts the evaluation.
	Allocate(bytes int) error
	// Free takes back some of what was allocated.
	Free(bytes int)
	// WillEncode accounts for serializing a rendered value of this size, which takes memory only for a moment.
	WillEncode(bytes int) error
}

const (
	// meterInterval is how much an evaluation may build before it tells the Meter.
	meterInterval = 64 << 10
	// minMeasured is how much an evaluation must have built for its result to be worth measuring.
	minMeasured = 256
)

// built returns an upper estimate of the memory that the evaluation has allocated, including what is garbage by now.
func (b *budget) built() int { return (b.steps-b.readSteps)*bytesWrittenPerStep + b.extraBytes }

// chargeMemory accounts for bytes that the steps of some work do not cover. It costs no step.
func (b *budget) chargeMemory(bytes int) {
	b.extraBytes += bytes
	b.charge(0)
}

// reserve tells the Meter what has been built since it was last told. Like charge, it panics with an error.
func (b *budget) reserve() {
	built := b.built()
	if err := b.meter.Allocate(built - b.reserved); err != nil {
		panic(err)
	}
	b.reserved = built
}

// settle ends the accounting of an evaluation, so that only its result stays allocated. What the result shares with the
// inputs is free: it never costs more than the evaluation has built.
func (b *budget) settle(result any) (any, error) {
	if b.meter == nil {
		return result, nil
	}
	b.meter.Free(b.reserved)
	switch result.(type) {
	case string, []any, map[string]any:
	default:
		return result, nil
	}
	retained := b.built()
	if retained > minMeasured {
		if size := jsonvalue.HeapSize(result, retained); size < retained/2 {
			result, retained = jsonvalue.Detach(result), size
		}
	}
	return result, b.meter.Allocate(retained)
}
