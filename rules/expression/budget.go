package expression

import (
	"fmt"

	"windvane.dev/windvane/rules/jsonvalue"
)

// An evaluation has a budget of steps, like the cost limit of CEL in the API server. One step is roughly the time of
// one operator. Work on strings and collections is charged by size, and in advance where the result could be large, so
// the one limit bounds both CPU time and memory.
const (
	maxSteps = 5_000_000
	maxDepth = 200

	bytesReadPerStep    = 64
	bytesWrittenPerStep = 8
	stepsPerItem        = 4
	stepsPerEntry       = 8
	// bytesPerValue is the size that every value is assumed to have, in addition to the length of its strings.
	bytesPerValue = 16
	maxBytes      = maxSteps * bytesReadPerStep
)

// limitError reports that an evaluation or a pattern has exceeded a limit.
type limitError string

func (e limitError) Error() string { return string(e) }

var (
	errSteps = limitError(fmt.Sprintf("the work is over the limit of %d steps", maxSteps))
	errDepth = limitError(fmt.Sprintf("a value is nested deeper than the limit of %d levels", maxDepth))
)

// budget counts the steps that one evaluation has used.
type budget struct {
	steps int
	// readSteps is how many of the steps only read, and extraBytes is memory that no step stands for. See built.
	readSteps, extraBytes int
	// meter is nil unless the Env is one. reserved is what the evaluation has allocated from it.
	meter    Meter
	reserved int
}

// charge deducts steps from the budget. It panics with errSteps when the budget is exhausted. expr's VM recovers the
// panic and returns it as the error of the evaluation.
func (b *budget) charge(steps int) {
	if steps > maxSteps-b.steps {
		b.steps = maxSteps
		panic(errSteps)
	}
	b.steps += steps
	if b.meter != nil && b.built()-b.reserved > meterInterval {
		b.reserve()
	}
}

// chargeRead charges for reading a number of bytes.
func (b *budget) chargeRead(bytes int) {
	b.readSteps += bytes / bytesReadPerStep
	b.charge(bytes / bytesReadPerStep)
}

// chargeWrite charges for producing a number of bytes.
func (b *budget) chargeWrite(bytes int) { b.charge(bytes / bytesWrittenPerStep) }

// newList charges for n items, and returns an empty list with that capacity.
func (b *budget) newList(n int) []any {
	b.charge(min(n, maxSteps) * stepsPerItem)
	return make([]any, 0, n)
}

// newMap charges for n entries, and returns an empty map with that capacity.
func (b *budget) newMap(n int) map[string]any {
	b.extraBytes += jsonvalue.MapBytes
	b.charge(n * stepsPerEntry)
	return make(map[string]any, n)
}

// chargeWalk charges for visiting every part of v once, and returns the approximate size of v in bytes.
func (b *budget) chargeWalk(v any) int {
	size, err := estimateSize(v, 0, (maxSteps-b.steps)*bytesReadPerStep)
	if err != nil {
		panic(err)
	}
	b.chargeRead(bytesReadPerStep + size)
	return size
}

// checkSize rejects a value that is too large to traverse. Such a value can be cheap to build, because a list can hold
// the same sublist many times.
func checkSize(v any) error {
	_, err := estimateSize(v, 0, maxBytes)
	return err
}

// estimateSize returns the approximate size of v when serialized. It fails as soon as that exceeds limit.
func estimateSize(v any, depth, limit int) (int, error) {
	if depth > maxDepth {
		return 0, errDepth
	}
	size := bytesPerValue + 2*depth
	switch v := v.(type) {
	case string:
		size += len(v)
	case []any:
		for _, item := range v {
			n, err := estimateSize(item, depth+1, limit-size)
			if err != nil {
				return 0, err
			}
			size += n
		}
	case map[string]any:
		for key, item := range v {
			n, err := estimateSize(item, depth+1, limit-size)
			if err != nil {
				return 0, err
			}
			size += n + len(key)
		}
	}
	if size > limit {
		return 0, errSteps
	}
	return size, nil
}
