package merge

import (
	"errors"
	"slices"

	"windvane.dev/windvane/rules/jsonvalue"
	"windvane.dev/windvane/rules/openapi"
)

// maxRounds is how many groups of extras a search tries to remove before it gives up.
const maxRounds = 32

var (
	// ErrNoRemovalHelps means that the API server refuses an update, whichever extras are left out of it.
	ErrNoRemovalHelps = errors.New("no removal makes the update valid")
	// ErrUndecided means that the server's answers did not show whether a removal would help.
	ErrUndecided = errors.New("it is not known what makes the update invalid")
)

// Trial asks the API server, in a dry run, whether an object may be updated to a value. It returns the causes of the
// refusal, or none if the server accepts the value.
type Trial func(value map[string]any) (Causes, error)

// Obstacles finds the extras that make the result of a merge invalid, such as a port with the name of a declared one,
// or the default rollingUpdate beside a declared type of Recreate. It knows no field, and goes by the server's answers.
//
// It first leaves out the candidates that are nearest to the fields which the server names, and then those further
// away, until the server accepts the value. It then puts back all that it can, so that every extra that it returns
// has to go.
func Obstacles(merged map[string]any, candidates []Extra, schema *openapi.Schema, try Trial) ([]Extra, error) {
	s := &search{merged: merged, schema: schema, trial: try, untried: candidates, answers: map[string]Causes{}}
	if err := s.removeUntilValid(); err != nil {
		return nil, err
	}
	if err := s.putBackUnrelated(); err != nil {
		return nil, err
	}
	for _, extra := range slices.Clone(s.removed) {
		if err := s.narrow(extra); err != nil {
			return nil, err
		}
	}
	return s.removed, nil
}

// search is one call of Obstacles.
type search struct {
	merged map[string]any
	schema *openapi.Schema
	trial  Trial
	// answers holds the result of each trial by the hash of its value.
	answers map[string]Causes
	// unnamedCause is true once the server has refused a trial without naming a field, as a policy does.
	unnamedCause bool

	removed []Extra
	// untried holds the candidates that may yet be removed. suspects holds those among them that were in a group whose
	// removal broke something. They are tried one at a time.
	untried, suspects []Extra
}

func (s *search) try(removed []Extra) (Causes, error) {
	value := Without(s.merged, removed, s.schema)
	hash := jsonvalue.Hash(value)
	causes, known := s.answers[hash]
	if !known {
		var err error
		if causes, err = s.trial(value); err != nil {
			return nil, err
		}
		s.answers[hash] = causes
		s.unnamedCause = s.unnamedCause || !causes.NameFields()
	}
	return causes, nil
}

func (s *search) removeUntilValid() error {
	causes, err := s.try(nil)
	if err != nil {
		return err
	}
	if len(causes) == 0 || s.unnamedCause {
		return ErrUndecided
	}
	for range maxRounds {
		group := s.nearest(causes)
		if len(group) == 0 && !s.unnamedCause {
			return ErrNoRemovalHelps
		} else if len(group) == 0 {
			break
		}
		if causes, err = s.remove(group, causes); err != nil || len(causes) == 0 {
			return err
		}
	}
	return ErrUndecided
}

// remove removes a group of extras, and returns the causes that then remain. It leaves the group in place if the server
// objects to the removal itself, as it does for a field that is required or immutable.
func (s *search) remove(group []Extra, before Causes) (Causes, error) {
	after, err := s.try(slices.Concat(s.removed, group))
	if err != nil {
		return nil, err
	}
	added := after.without(before)
	missed := slices.DeleteFunc(slices.Clone(group), func(extra Extra) bool { return !added.overlap(extra) })
	if len(missed) > 0 && len(group) > 1 {
		s.suspects = append(s.suspects, missed...)
		return before, nil
	}
	s.untried = except(s.untried, group)
	if len(missed) > 0 {
		return before, nil
	}
	s.removed = append(s.removed, group...)
	return after, nil
}

// nearest returns, for each cause, the untried extras whose paths have the most in common with that of its field.
func (s *search) nearest(causes Causes) (group []Extra) {
	value := Without(s.merged, s.removed, s.schema)
	for _, cause := range causes {
		field := resolve(cause.Field, value, s.schema)
		most := 0
		for _, extra := range s.untried {
			most = max(most, commonSteps(extra.path, field))
		}
		for _, extra := range except(s.untried, group) {
			if commonSteps(extra.path, field) == most {
				group = append(group, extra)
			}
		}
	}
	if harmless := except(group, s.suspects); len(harmless) > 0 || len(group) == 0 {
		return harmless
	}
	return group[:1]
}

// putBackUnrelated puts back the removed extras with which the value is still valid. One may depend on another, as a
// mount does on its volume, so it goes on until none comes back.
func (s *search) putBackUnrelated() error {
	for {
		count := len(s.removed)
		if err := s.putBack(s.removed); err != nil || len(s.removed) == count {
			return err
		}
	}
}

// putBack puts back as much of a group as it can, by halves. It starts with the last, which are the furthest from
// the fields that the server first named.
func (s *search) putBack(group []Extra) error {
	fewer := except(s.removed, group)
	causes, err := s.try(fewer)
	switch {
	case err != nil:
		return err
	case len(causes) == 0:
		s.removed = fewer
	case len(group) > 1:
		half := len(group) / 2
		if err := s.putBack(group[half:]); err != nil {
			return err
		}
		return s.putBack(group[:half])
	}
	return nil
}

// narrow removes only some parts of an extra, if that is enough.
func (s *search) narrow(extra Extra) error {
	parts := extra.parts()
	if len(parts) == 0 {
		return nil
	}
	narrower := slices.Concat(except(s.removed, []Extra{extra}), parts)
	if causes, err := s.try(narrower); err != nil || len(causes) > 0 {
		return err
	}
	s.removed = narrower
	if err := s.putBack(parts); err != nil {
		return err
	}
	for _, part := range except(parts, except(parts, s.removed)) {
		if err := s.narrow(part); err != nil {
			return err
		}
	}
	return nil
}

// except returns the extras of a list that are not in another.
func except(extras, others []Extra) []Extra {
	return slices.DeleteFunc(slices.Clone(extras), func(extra Extra) bool {
		return slices.ContainsFunc(others, extra.same)
	})
}

func commonSteps(a, b fieldPath) (count int) {
	for count < min(len(a), len(b)) && jsonvalue.Equal(a[count], b[count]) {
		count++
	}
	return count
}
