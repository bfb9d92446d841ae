package runner

import "windvane.dev/windvane/engine/pass"

// interruptPass tells a pass that may be under way that its object has been deleted or paused.
func (r *Runner) interruptPass(e Event) {
	if !pass.Interrupts(e.Old, e.New) {
		return
	}
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	if s := r.store.states[r.Key(e.Old.Ref)]; s != nil {
		s.interrupt.Note(e.Old, e.New)
	}
}

// StopWhen makes passes and hooks begin nothing more once a channel is closed. Call it before the first Process.
func (r *Runner) StopWhen(stopping <-chan struct{}) { r.stopping = stopping }
