package pass

import (
	"errors"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/rules"
)

// statusError is an answer with a status that the action does not expect.
type statusError struct {
	error
	status int
}

func (e *statusError) Unwrap() error { return e.error }

// wasRefused reports whether a request failed in a way that shows it had no effect, and that a repeat would have none.
func wasRefused(err error) bool {
	stop, ok := errors.AsType[*stopError](err)
	if !ok || stop.retry.Transient {
		return false
	}
	// A pass also stops for causes of its own, such as a lack of memory, which say nothing about the request.
	_, answered := errors.AsType[*statusError](stop)
	return answered || apierrors.IsBadRequest(stop)
}

// hadNoEffect reports whether an attempt failed in a way that shows it had no effect. A repeat may have one.
func hadNoEffect(err error) bool {
	answer, ok := errors.AsType[*statusError](err)
	turnedAway := ok && (answer.status == http.StatusUnauthorized || answer.status == http.StatusTooManyRequests)
	return turnedAway || wasRefused(err)
}

// wasInvalid reports whether the service itself refused what a request says. Had an earlier attempt
// with the same key and content succeeded, it would have repeated that answer instead.
func wasInvalid(err error) bool {
	answer, ok := errors.AsType[*statusError](err)
	return ok && (answer.status == http.StatusBadRequest || answer.status == http.StatusUnprocessableEntity)
}

// newReceipt returns the pending receipt of a request that has not been tried, with a new Idempotency-Key.
func (rq *requester) newReceipt(action *rules.Action, c *call) marks.Receipt {
	c.first = true
	return marks.Receipt{Digest: c.digest, Pending: rq.newKey(action, c.digest), Content: c.content}
}

// nextAttempt returns the receipt that a recorded request must have before it is tried again.
//
// A service may tie an Idempotency-Key to the first request that it came with, even one that it refused. So a request
// that has been corrected gets a new key, but only if no attempt under the old one may have had an effect.
func (rq *requester) nextAttempt(action *rules.Action, receipt marks.Receipt, c *call) marks.Receipt {
	switch {
	case receipt.Pending == "":
	case receipt.Refused != "" && receipt.Refused != rq.attemptDigest(c):
		return rq.newReceipt(action, c)
	case !rq.mayHaveArrived(receipt):
		receipt.Content = c.content
	case receipt.Content != c.content:
		receipt.Content = ""
	}
	return receipt
}

// attemptDigest is the same for two attempts at a request only if their headers and credentials are the same too.
func (rq *requester) attemptDigest(c *call) string {
	attempt := []any{c.content, c.Header}
	if c.OAuth2 != nil || c.ClientCert.Cert != "" {
		attempt = append(attempt, c.OAuth2, c.ClientCert.Cert)
	}
	digest, _ := rq.signer.Digest(attempt) // Texts always have a digest.
	return shortDigest(digest)
}

// shortDigest cuts a digest that is only ever compared with one other, to leave room for more receipts.
func shortDigest(digest string) string { return digest[:min(len(digest), 8)] }
