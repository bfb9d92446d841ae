package expression

import "fmt"

// A step is about the time of one operator. Work on text and collections is paid for by size, before it is done
// where it could grow, so the one limit bounds both time and memory.
const (
	maxSteps = 5_000_000
	maxDepth = 200

	bytesReadPerStep    = 64
	bytesWrittenPerStep = 8
	stepsPerItem        = 4
	stepsPerEntry       = 8
	// bytesPerValue is what any value weighs, apart from its text.
	bytesPerValue = 16
	maxBytes      = maxSteps * bytesReadPerStep
)

type limitError string

func (e limitError) Error() string { return string(e) }

var (
	errSteps = limitError(fmt.Sprintf("the work is over the limit of %d steps", maxSteps))
	errDepth = limitError(fmt.Sprintf("a value is nested deeper than the limit of %d levels", maxDepth))
)

// spend counts steps. Past the limit it panics, which is how the VM takes errors.
func (m *machine) spend(steps int) {
	if steps > maxSteps-m.steps {
		m.steps = maxSteps
		panic(errSteps)
	}
	m.steps += steps
}

func (m *machine) scan(bytes int)  { m.spend(bytes / bytesReadPerStep) }
func (m *machine) write(bytes int) { m.spend(bytes / bytesWrittenPerStep) }

// newList returns an empty list with room for n items.
func (m *machine) newList(n int) []any {
	m.spend(min(n, maxSteps) * stepsPerItem)
	return make([]any, 0, n)
}

func (m *machine) newMap(n int) map[string]any {
	m.spend(n * stepsPerEntry)
	return make(map[string]any, n)
}

// measure pays for one walk over v, and returns about how many bytes it takes as text.
func (m *machine) measure(v any) int {
	size, err := weigh(v, 0, (maxSteps-m.steps)*bytesReadPerStep)
	if err != nil {
		panic(err)
	}
	m.spend(1 + size/bytesReadPerStep)
	return size
}

// checkSize refuses a value that is cheap to build, by sharing, but too large to walk.
func checkSize(v any) error {
	_, err := weigh(v, 0, maxBytes)
	return err
}

func weigh(v any, depth, limit int) (int, error) {
	if depth > maxDepth {
		return 0, errDepth
	}
	size := bytesPerValue + 2*depth
	switch v := v.(type) {
	case string:
		size += len(v)
	case []any:
		for _, item := range v {
			n, err := weigh(item, depth+1, limit-size)
			if err != nil {
				return 0, err
			}
			size += n
		}
	case map[string]any:
		for key, item := range v {
			n, err := weigh(item, depth+1, limit-size)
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
