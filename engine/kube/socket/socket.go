// Package socket dials connections to an API server that cost less CPU than those of package net.
//
// A watch event is little work, and most of its cost is in waking the process. On Linux the connections avoid two kinds
// of wake-up: those of the Go runtime's monitor thread (conn), and one for each event of a busy watch (batcher). On
// other systems they are ordinary connections. docs/performance.md has the measurement.
package socket

import (
	"context"
	"net"
	"time"
)

// Dial opens a connection for requests, whose responses are read as soon as they arrive.
func Dial(ctx context.Context, network, address string) (net.Conn, error) {
	return dial(ctx, network, address, nil)
}

// DialForWatches opens a connection whose reads can be late by up to batchPeriod while many small messages arrive.
func DialForWatches(ctx context.Context, network, address string) (net.Conn, error) {
	return dial(ctx, network, address, new(batcher))
}

func dial(ctx context.Context, network, address string, batches *batcher) (net.Conn, error) {
	// These are the settings of client-go's own dialer.
	dialer := net.Dialer{Timeout: 30 * time.Second, KeepAlive: 30 * time.Second}
	plain, err := dialer.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return wrap(plain, batches), nil
}
