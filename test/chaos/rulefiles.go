package chaos

import (
	"slices"
	"strconv"
	"strings"

	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

// ruleFiles edits the directory of rules.
type ruleFiles struct {
	api    *client
	dice   dice
	past   *history
	engine *harness.Engine
	// serviceURL is where the rules send their requests.
	serviceURL string
	// narrow gives the sentry a selector.
	narrow bool
	// unparsable means that the last edit that broke the keeper's file made it invalid YAML.
	unparsable bool
}

// start saves the first revisions.
func (f *ruleFiles) start() {
	f.editKeeper()
	f.editRegistrar()
	f.toggleSentry()
	f.engine.WriteRule(customersRule())
	f.engine.WriteRule(notifier(f.serviceURL))
}

func (f *ruleFiles) editKeeper() {
	f.saveKeeper(keeper{
		renamed:   f.dice.chance(2),
		legacy:    f.dice.chance(2),
		extra:     f.dice.chance(2),
		suspended: f.dice.chance(6) && len(f.past.keepers) > 0,
		limited:   f.dice.chance(3) && len(f.past.keepers) > 0,
	})
}

func (f *ruleFiles) saveKeeper(k keeper) {
	k.number = len(f.past.keepers)
	f.api.note("save keeper %+v", k)
	f.past.keepers, f.past.broken = append(f.past.keepers, k), false
	f.engine.WriteRule(k.text())
}

func (f *ruleFiles) breakKeeper() {
	if child := f.api.get(anchorChild); child != nil {
		shown, err := strconv.Atoi(objects.Field(child, "data.revision"))
		f.api.h.Must(err)
		f.past.proven = shown
	}
	edit := pick(f.dice,
		[2]string{"forEach:", "forEech:"},
		[2]string{"object.spec.enabled", "object.spec.enabled &&"},
		[2]string{"spec:\n", "spec: [\n"},
	)
	f.api.note("break keeper with %q, after revision %d has run", edit[1], f.past.proven)
	f.past.broken, f.unparsable = true, strings.Contains(edit[1], "[")
	f.engine.WriteFile("keeper.yaml", strings.Replace(keeper{}.text(), edit[0], edit[1], 1))
}

// repairKeeper saves a valid revision if the running one may be suspended. It also does so if the sentry was removed
// while the keeper's file does not parse, because the engine treats no rule as removed until every file parses.
func (f *ruleFiles) repairKeeper() {
	candidates := f.past.keepers[len(f.past.keepers)-1:]
	if f.past.broken {
		candidates = f.past.keepers[f.past.proven:]
	}
	sentryNotRemoved := f.past.broken && f.unparsable && !f.past.hasSentry
	maybeSuspended := slices.ContainsFunc(candidates, func(k keeper) bool { return k.suspended })
	if sentryNotRemoved || maybeSuspended {
		f.saveKeeper(keeper{})
	}
}

func (f *ruleFiles) editRegistrar() {
	f.past.registrar++
	f.api.note("save registrar %d", f.past.registrar)
	f.engine.WriteRule(registrar(f.serviceURL, f.past.registrar))
}

func (f *ruleFiles) toggleSentry() {
	f.past.hasSentry = !f.past.hasSentry
	f.api.note("sentry present: %v", f.past.hasSentry)
	if f.past.hasSentry {
		f.engine.WriteRule(sentry(f.narrow))
	} else {
		f.engine.RemoveFile("sentry.yaml")
	}
}
