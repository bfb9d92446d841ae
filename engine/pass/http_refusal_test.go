package pass

import (
	"context"
	"net/http"
	"path"
	"strconv"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"windvane.dev/windvane/engine/pass/budget"
	"windvane.dev/windvane/engine/pass/passtest"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
)

// statusWorld answers a request with the status that its URL ends in, and refuses to send any other.
type statusWorld struct{ passtest.World }

func (statusWorld) Send(_ context.Context, request world.Request) (world.Response, error) {
	status, err := strconv.Atoi(path.Base(request.URL))
	if err != nil {
		return world.Response{}, apierrors.NewBadRequest("it cannot be sent")
	}
	return world.Response{Status: status, Header: http.Header{}}, nil
}

// A hook or a finalizer gives up on a refusal, so only an action with nothing left to hope for may end in one.
func TestWhenAnActionCountsAsRefused(t *testing.T) {
	for items, want := range map[string]bool{
		"[404]":        true,
		"['unusable']": true,
		"[400, 404]":   true,
		"[503]":        false,
		"[400, 503]":   false,
		"[503, 400]":   false,
	} {
		r := reconcilerOf(t, `watch: {apiVersion: v1, kind: ConfigMap},
			hooks: {added: [{name: post, forEach: "`+items+`", http: {method: POST, url: "https://a.example/${item}"}}]}`)
		p := r.newPass(t.Context(), Request{World: statusWorld{}, State: &State{}})
		added := passtest.Object(t, passtest.ConfigMap(), `{"metadata": {"name": "a", "uid": "u"}}`)
		p.hook = &Hook{Event: rules.Added, Object: added}
		if err := p.runHook(); err == nil || wasRefused(err) != want || isTransient(err) == want {
			t.Errorf("%s ends in %v", items, err)
		}
	}
}

// A finalizer takes the value of a refused GET for nil, and would skip the clean-up that depends on it.
func TestALackOfMemoryIsNoRefusal(t *testing.T) {
	account := budget.NewPool(budget.DefaultLimit).Open()
	if err := account.Allocate(budget.DefaultLimit); err == nil || wasRefused(err) {
		t.Errorf("got %v", err)
	}
}
