package pass

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"windvane.dev/windvane/engine/pass/httpcall"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
)

// maxSaved is the largest value, in bytes of JSON, that may be saved in a receipt.
const maxSaved = 16 << 10

// newAnswer connects a response with an env in which expressions can read it.
func newAnswer(spec *rules.HTTP, c *call, response world.Response) *httpcall.Answer {
	e := *c.env
	e.answer = &httpcall.Answer{Spec: spec, Call: c.Call, Response: response, Env: &e}
	return e.answer
}

// save checks a response, and returns the value of the action's save.
func (rq *requester) save(action *rules.Action, c *call, response world.Response) (any, error) {
	a := newAnswer(action.HTTP, c, response)
	if !a.Spec.IsRead() {
		if err := a.CheckNoWebPage(); err != nil {
			return nil, err
		}
	}
	if a.Spec.Save == nil {
		return nil, nil
	}
	saved, err := a.Saved()
	if err == nil {
		err = rq.checkSaved(action, a, saved)
	}
	return saved, prefix("save", err)
}

// savePages fetches the pages that follow a first response, and returns the items of all of them, or none.
func (rq *requester) savePages(action *rules.Action, first *call, response world.Response) (any, error) {
	list := httpcall.NewList(rq.memory.Allocate)
	page := *first
	for number := 1; ; number++ {
		next, err := list.Add(newAnswer(action.HTTP, &page, response))
		switch {
		case errors.Is(err, httpcall.ErrListTooLarge):
			return nil, prefix(fmt.Sprint("page ", number), transientStop(Failed, err, maxBackoff))
		case err != nil:
			return nil, prefix(fmt.Sprint("page ", number), err)
		case next == "":
			return list.Items, nil
		case number == action.HTTP.Pages.Max:
			return nil, transientStop(Failed, fmt.Errorf(
				"%s has more than %d pages; raise pages.max, or ask for larger pages", first, number), maxBackoff)
		}
		page.URL = next
		if response, err = rq.exchange(action, &page, ""); err != nil {
			// Even a 404 is no refusal of the list, which exists: the cursor may have expired.
			if wasRefused(err) {
				err = transientStop(Failed, errors.New(err.Error()), 0)
			}
			return nil, prefix(fmt.Sprint("page ", number+1), err)
		}
	}
}

// checkSaved fails if a value cannot be stored, or if it is missing where that would lose something. Many services
// report an error as JSON with the status 200, which lacks the field that the rule saves.
func (rq *requester) checkSaved(action *rules.Action, a *httpcall.Answer, saved any) error {
	if !a.Spec.IsRead() {
		if text, err := json.Marshal(saved); err != nil || len(text) > maxSaved {
			return errors.New("the value is larger than 16 KiB, which is the limit")
		}
	}
	if !a.Spec.Save.IsPath() || a.Response.Status/100 != 2 || saved != nil && saved != "" {
		return nil
	}
	readsIt := func(other *rules.Action) bool { return slices.Contains(other.ReadsActions, action.Name) }
	checksIt := func(other *rules.Action) bool { return (other.Wait != nil || other.Fail != nil) && readsIt(other) }
	sendsIt := func(other *rules.Action) bool { return other.HTTP != nil && readsIt(other) }
	losesRecord := rq.createsRecords(action) && slices.ContainsFunc(rq.finalizerActions(), sendsIt)
	losesChildren := a.Spec.Decides && a.LacksSavedField() && !slices.ContainsFunc(rq.rule.Actions, checksIt)
	if losesRecord || losesChildren {
		return a.Unusable(fmt.Sprintf("it has no %s; give a default with ?? if that may be missing", a.Spec.Save))
	}
	return nil
}
