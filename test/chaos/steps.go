package chaos

import "slices"

const stepsPerRound = 20

// A step is one random change or fault. It draws the same random numbers whatever state it finds, so that the seed
// determines all the steps.
type step struct {
	weight int
	take   func()
}

// gentle returns the steps that do not touch the engine's process or its rules.
func gentle(t *trial) []step {
	return []step{
		{30, t.parents.edit}, {7, t.parents.delete}, {2, t.parents.replace},
		{8, t.parents.editGadget}, {4, t.parents.editSettings},
		{6, t.children.edit}, {4, t.children.delete}, {2, t.children.copy}, {2, t.children.stripMarks},
		{10, t.notices.edit}, {3, t.customers.plan.toggleTypo},
		{4, t.fleet.apps.hotfix}, {16, t.fleet.apps.disturb}, {4, t.fleet.deleteJob}, {3, t.fleet.damagePolicy},
		{2, t.fleet.toggleTypo}, {1, t.fleet.toggleAccess},
		{6, t.faults.failAPIRequests}, {4, t.faults.slowWatches}, {3, t.faults.failServiceRequests},
		{7, t.faults.stop}, {3, t.faults.disconnect}, {2, t.faults.expireWatches},
	}
}

func rough(t *trial) []step {
	return append(gentle(t), []step{
		{3, t.rules.editKeeper}, {2, t.rules.breakKeeper}, {1, t.rules.editRegistrar},
		{14, t.fleet.releases.change}, {2, func() { upgrade(t) }},
		{3, t.faults.killEngine}, {1, t.faults.terminateEngine}, {3, t.faults.killAfterWrite},
		{2, t.faults.killAfterCall},
	}...)
}

// opening returns the steps of the first round. The finalizers of a removed rule stay for half a minute, so only this
// round removes one: they then come off among the faults of later rounds, and the end does not wait for them.
func opening(t *trial) []step { return append(rough(t), step{6, t.rules.toggleSentry}) }

// upgrade does to the engine what `helm upgrade` does: it changes the rules, and then replaces each replica.
func upgrade(t *trial) {
	t.rules.editRegistrar()
	t.fleet.releases.shipAndMove()
	t.engines.roll(t.notices.edit)
}

// play runs one round of randomly chosen steps.
func play(t *trial, steps []step) {
	var deck []step
	for _, s := range steps {
		deck = append(deck, slices.Repeat([]step{s}, s.weight)...)
	}
	for range stepsPerRound {
		pick(t.dice, deck...).take()
		t.dice.pause()
		t.auditor.check()
		wait := !t.dice.chance(4)
		if t.engines.down > 0 {
			t.engines.down--
		} else if t.engines.restartExited() && wait {
			t.engines.awaitReady()
		}
	}
}
