package chaos

import (
	"context"
	"errors"
	"net/http"
	"time"

	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/process"
)

// drillHooks causes events around the ends of three leaders. The API server keeps them all, so none may be lost.
func (t *trial) drillHooks() {
	causeEvents := func() {
		for range 4 {
			t.editNotice()
		}
	}

	// The first is killed while its hooks wait for the service, once it has had time to store a checkpoint.
	refusal := t.trapService("refuse events", harness.On("", eventsPath, harness.Refuse(http.StatusServiceUnavailable)))
	causeEvents()
	t.awaitSprung(refusal)
	t.letCheckpointBeStored()
	t.killAll()
	causeEvents()

	// The second is killed between a delivery and its answer.
	t.awaitSprung(t.trapService("kill -9 after the third call", killAtWrite(3, t.killAll)))
	t.converge()

	// The third hands over while events keep coming.
	t.awaitReplicas()
	t.stopFaults()
	causeEvents()
	t.handOver(causeEvents)
	causeEvents()
	t.converge()
}

// letCheckpointBeStored waits until the Lease has been written, or for longer than that should take.
func (t *trial) letCheckpointBeStored() {
	ctx, cancel := context.WithTimeout(t.t.Context(), 3*time.Second)
	defer cancel()
	before := len(t.h.Requests())
	_ = process.Await(ctx, func() error {
		if len(t.h.Requests()[before:].Resource("leases").Verb("update", "patch")) == 0 {
			return errors.New("the Lease has not been written")
		}
		return nil
	})
}
