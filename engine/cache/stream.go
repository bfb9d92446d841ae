package cache

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"time"

	"windvane.dev/windvane/engine/cache/wire"
	"windvane.dev/windvane/engine/kube"
)

// The server is asked to end each watch after 40 to 50 seconds, so a connection that stays silent for longer than
// that must be broken.
const (
	minWatchSeconds    = 40
	watchJitterSeconds = 10
	maxSilence         = 55 * time.Second
)

// stream is the open response to a list or a watch request. It cancels the request if a read blocks for maxSilence.
type stream struct {
	// decoder reads the body through the stream's Read.
	decoder      wire.Decoder
	body         io.ReadCloser
	cancel       context.CancelFunc
	silenceTimer *time.Timer
	// readErr is the error of the last read. It distinguishes the end of the connection from an undecodable event.
	readErr error
}

// open sends a list or a watch request for the informer's scope. It adds the scope's selectors to the query.
func (lw *listWatch) open(ctx context.Context, query url.Values) (*stream, error) {
	inf := lw.informer
	if selector := inf.allFields(); selector != "" {
		query.Set("fieldSelector", selector)
	}
	if inf.labelSelector != "" {
		query.Set("labelSelector", inf.labelSelector)
	}
	inf.mu.Lock()
	if inf.failure != nil {
		// From the first failure on, the informer's backoff sets the pace.
		ctx = kube.WithoutRetries(ctx)
	}
	inf.mu.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	body, contentType, err := inf.cache.client.Stream(ctx, kube.Request{
		Resource:  inf.resource,
		Namespace: inf.namespace,
		Query:     query,
		Accept:    lw.codec.Accept(query.Has("watch")),
	})
	if err != nil {
		cancel()
		return nil, err
	}
	s := &stream{body: body, cancel: cancel, silenceTimer: time.AfterFunc(maxSilence, cancel)}
	s.decoder = lw.codec.NewDecoder(s, contentType)
	return s, nil
}

func (s *stream) Read(p []byte) (int, error) {
	s.silenceTimer.Reset(maxSilence)
	n, err := s.body.Read(p)
	timedOut := !s.silenceTimer.Stop()
	if timedOut && err != nil {
		err = fmt.Errorf("the API server has been silent for %s", maxSilence)
	}
	s.readErr = err
	return n, err
}

// broke reports whether the decoder's error comes from the end of the connection, and not from what was sent on it.
func (s *stream) broke(err error) bool {
	return s.readErr != nil && (errors.Is(err, s.readErr) || errors.Is(err, io.ErrUnexpectedEOF))
}

// endedCleanly reports whether the decoder's error means that the server has ended the response.
func (s *stream) endedCleanly(err error) bool { return errors.Is(s.readErr, io.EOF) && s.broke(err) }

func (s *stream) close() {
	s.silenceTimer.Stop()
	_ = s.body.Close() // Nothing more is read, so the error does not matter.
	s.cancel()
}
