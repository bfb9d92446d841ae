package chaos

import (
	"math/rand/v2"
	"time"
)

// dice makes the random choices of one trial.
type dice struct{ *rand.Rand }

func newDice(seed uint64) dice { return dice{rand.New(rand.NewPCG(seed, 0))} }

// chance returns true with probability 1/n.
func (d dice) chance(n int) bool { return d.IntN(n) == 0 }

// subset keeps each text with probability 1/2.
func (d dice) subset(among ...string) (kept []string) {
	for _, text := range among {
		if d.chance(2) {
			kept = append(kept, text)
		}
	}
	return kept
}

// pause is short and random, so that most steps arrive while the engine is still handling the previous one.
func (d dice) pause() { time.Sleep(time.Duration(pick(d, 0, 0, 10, 40, 150, 600)) * time.Millisecond) }

func pick[T any](d dice, among ...T) T { return among[d.IntN(len(among))] }
