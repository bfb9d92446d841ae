package pass

import (
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/engine/pass/httpcall"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/fields"
)

// call is one HTTP request of a pass, with what identifies it in the receipts.
type call struct {
	httpcall.Call
	env *env
	// digest is the same for two calls that count as the same request, which is sent only once.
	digest string
	// content is a short digest of the method, URL and body. It is set only if digest is that of a key.
	content string
	// noRoom is true if the request is not sent because the object has no room for its receipt.
	noRoom bool
	// first is true if no earlier pass has tried the request, and sent is true once this pass has.
	first, sent bool
}

func (rq *requester) render(action *rules.Action, e *env) (*call, error) {
	rendered, err := httpcall.Render(action.HTTP, e)
	if err != nil {
		return nil, err
	}
	if err := rq.memory.Allocate(len(rendered.Body)); err != nil {
		return nil, err
	}
	c := &call{Call: rendered, env: e}
	return c, rq.identify(action.HTTP, c)
}

// identify sets the digest of a call: that of the action's key or, without a key, of the method, URL and body.
func (rq *requester) identify(spec *rules.HTTP, c *call) error {
	address, body := c.URL, c.Body
	if adjusted := rq.objectWithoutOwnGenerations(); adjusted != nil {
		defer rq.eval.substituteObject(adjusted)()
		var err error
		if address, body, err = httpcall.RenderURLAndBody(spec, c.env); err != nil {
			return err
		}
	}
	content, err := rq.signer.Digest([]any{c.Method, address, body})
	if err != nil || spec.Key == nil {
		c.digest = content
		return err
	}
	key, err := spec.Key.Render(c.env)
	if err != nil {
		return prefix("key", err)
	}
	c.content = shortDigest(content)
	c.digest, err = rq.signer.Digest(map[string]any{"key": key})
	return err
}

// useFirstUID makes expressions see a restored object with the UID that it had before, until restore is called.
// The service knows the object by that one, and a key that reads it must not change.
func (rq *requester) useFirstUID() (restore func()) {
	if rq.keepsRecords {
		if receipts, _ := rq.receipts.load(); receipts != nil && receipts.FirstUID != "" {
			uid := map[string]any{"metadata": map[string]any{"uid": string(receipts.FirstUID)}}
			return rq.eval.substituteObject(merge.Patch(rq.eval.object, uid))
		}
	}
	return func() {}
}

// objectWithoutOwnGenerations returns a watched Deployment with the generation that it would have without the
// writes of receipts, or nil if the rule cannot see those. Otherwise a request that
// includes the generation would change with each of its own receipts, and be sent for ever.
func (rq *requester) objectWithoutOwnGenerations() map[string]any {
	generation, read := fields.Path{"metadata", "generation"}.Get(rq.eval.object).(int64)
	if !read || rq.hook != nil || !rq.receipts.raisesGeneration() {
		return nil
	}
	generation -= rq.receipts.ownGenerations()
	return merge.Patch(rq.eval.object, map[string]any{
		"metadata": map[string]any{"generation": generation},
		"status":   map[string]any{"observedGeneration": generation},
	})
}
