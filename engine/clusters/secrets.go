package clusters

import (
	"sync"

	"windvane.dev/windvane/engine/cache"
)

// secretListeners holds those who follow the Secrets that describe remote clusters.
type secretListeners struct {
	mu  sync.Mutex
	all map[*func(cache.Event)]bool
}

// OnSecretChange calls listen for each change to a Secret of a namespace in which some rule has looked for a
// kubeconfig. By then a connection that the change has outdated is closed. listen must not block, and is not called
// after stop has returned.
func (p *Pool) OnSecretChange(listen func(cache.Event)) (stop func()) {
	l := &p.listeners
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.all == nil {
		l.all = map[*func(cache.Event)]bool{}
	}
	l.all[&listen] = true
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.all, &listen)
	}
}

func (l *secretListeners) notify(event cache.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for listen := range l.all {
		(*listen)(event)
	}
}
