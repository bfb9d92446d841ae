package pass

import (
	"hash/maphash"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/jsonvalue"
)

// write makes one write, if flow.rate admits it, and keeps what it gave. before is nil for a creation.
func (p *pass) write(change Change, before *object.Object, call func() (*object.Object, error)) (*object.Object, error) {
	if err := p.admitWrite(); err != nil {
		return nil, err
	}
	if p.wary() {
		if err := p.confirm(); err != nil {
			return nil, err
		}
	}
	after, err := p.await(call)
	if err != nil {
		return nil, err
	}
	if before != nil && after != nil && before.ResourceVersion == after.ResourceVersion && !p.dry {
		return after, nil
	}
	change.After = after
	p.note(change)
	p.follow(before, after)
	return after, nil
}

// follow makes the rest of the pass, and the next one, know of a write.
func (p *pass) follow(before, after *object.Object) {
	written := versionOf(before, after)
	put(&p.written, written.uid, after)
	// The pass takes in what it does to children. What it does to its own object, it does not.
	absorbed := true
	if p.object != nil && written.uid == p.object.UID {
		p.current = after
		absorbed = after != nil && after.Deleting.Equal(p.object.Deleting) && !object.Differs(p.object, after, p.rule.Reads.Expressions)
	}
	if p.hook == nil {
		p.echo(written, absorbed)
	}
}

func (p *pass) echo(written version, absorbed bool) {
	h := p.memory.past()
	// While a rule feeds itself, the echoes of its earlier passes may still be on their way.
	if !p.echoed && (!p.fedItself || h.selfFed >= freeSelfFeeds) {
		h.echoes = nil
	}
	p.echoed = true
	put(&h.echoes, written, absorbed)
}

// newest gives an object as the pass last wrote it, which is nil if it deleted it.
func (p *pass) newest(o *object.Object) *object.Object {
	if after, written := p.written[o.UID]; written {
		return after
	}
	return o
}

// mergePatch patches an object. It gives nil if the object is gone.
func (p *pass) mergePatch(change Change, request Patch) (*object.Object, error) {
	change.Ref = request.Target.Ref
	after, err := p.write(change, request.Target, func() (*object.Object, error) { return p.world.Patch(p.ctx, request) })
	if apierrors.IsNotFound(err) {
		p.follow(request.Target, nil)
		return nil, nil
	}
	return after, prefix(request.Target.String(), err)
}

// statePatch is mergePatch for fields that a rule states. It does not repeat a
// patch that the server made nothing of, and backs off from one that is undone.
func (p *pass) statePatch(change Change, request Patch) (*object.Object, error) {
	place, body := p.hash(request.Target.Ref, request.Subresource+"/"+change.Action), jsonvalue.Hash(request.Body)
	if h := p.memory.history; h != nil && h.futile[place] == p.hashState(body, request.Target) {
		return request.Target, nil
	}
	if err := p.admitRepair(place, body, request.Target.Ref, request.Body, request.Manager); err != nil {
		return nil, err
	}
	after, err := p.mergePatch(change, request)
	switch {
	case err != nil || after == nil:
	case after.ResourceVersion == request.Target.ResourceVersion:
		put(&p.memory.past().futile, place, p.hashState(body, request.Target))
	default:
		p.countRepair(place, body)
	}
	return after, err
}

func (p *pass) hash(ref object.Ref, part string) uint64 {
	return maphash.Comparable(p.book.seed, struct {
		object.Ref
		string
	}{ref.Unversioned(), part})
}

func (p *pass) hashState(what string, o *object.Object) uint64 {
	return maphash.Comparable(p.book.seed, [3]string{what, string(o.UID), string(o.Body)})
}

// remove deletes an object, and gives what remains of it.
func (p *pass) remove(change Change, target *object.Object, evict bool) (*object.Object, error) {
	change.Ref = target.Ref
	after, err := p.write(change, target, func() (*object.Object, error) { return p.world.Delete(p.ctx, target, evict) })
	if apierrors.IsNotFound(err) {
		p.follow(target, nil)
		return nil, nil
	}
	return after, prefix("deleting "+target.String(), err)
}

func (p *pass) get(ref object.Ref, as Identity, subresource string) (*object.Object, error) {
	return p.await(func() (*object.Object, error) { return p.world.Get(p.ctx, ref, as, subresource) })
}
