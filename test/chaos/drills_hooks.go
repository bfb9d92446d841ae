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
func drillHooks(t *trial) {
	causeEvents := func() {
		for range 4 {
			t.notices.edit()
		}
	}

	// The first is killed while its hooks wait for the service, once it has had time to store a checkpoint.
	refusal := t.faults.trapService("refuse events",
		harness.On("", eventsPath, harness.Refuse(http.StatusServiceUnavailable)))
	causeEvents()
	t.monitor.awaitSprung(refusal)
	letCheckpointBeStored(t)
	t.engines.killAll()
	causeEvents()

	// The second is killed between a delivery and its answer.
	t.monitor.awaitSprung(t.faults.trapService("kill -9 after the third call", killAtWrite(3, t.engines.killAll)))
	t.converge()

	// The third hands over while events keep coming.
	t.engines.awaitReady()
	t.faults.stop()
	causeEvents()
	t.monitor.handOver(causeEvents)
	causeEvents()
	t.converge()
}

// letCheckpointBeStored waits until the Lease has been written, or for longer than that should take.
func letCheckpointBeStored(t *trial) {
	ctx, cancel := context.WithTimeout(t.api.h.Context(), 3*time.Second)
	defer cancel()
	before := len(t.api.h.Requests())
	_ = process.Await(ctx, func() error {
		if len(t.api.h.Requests()[before:].Resource("leases").Verb("update", "patch")) == 0 {
			return errors.New("the Lease has not been written")
		}
		return nil
	})
}
