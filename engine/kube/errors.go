package kube

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	// maxErrorBody is how much of an error response is read.
	maxErrorBody = 4 << 20
	// maxQuote is how much is shown of an error response that is not a Status, such as a proxy's HTML page.
	maxQuote = 200
)

// UnreachableError means that no complete response arrived from the API server. A write may still have been applied.
type UnreachableError struct {
	Server string
	Err    error
}

func (e *UnreachableError) Error() string {
	if errors.Is(e.Err, context.DeadlineExceeded) {
		return "the API server at " + e.Server + " did not answer in time"
	}
	return "cannot reach the API server at " + e.Server + ": " + e.Err.Error()
}

func (e *UnreachableError) Unwrap() error { return e.Err }

// DeniedError is a 403 Forbidden, with the permission that the request needed. Admission control, quotas and
// terminating namespaces also respond with 403. Client.Allowed tells those from a missing RBAC permission.
type DeniedError struct {
	Permission Permission
	Err        error
}

func (e *DeniedError) Error() string { return "cannot " + e.Permission.String() + ": " + e.Err.Error() }

func (e *DeniedError) Unwrap() error { return e.Err }

// ByAuthorizer reports whether the API server's authorizer refused the request, and not admission control or a proxy.
// The Status has no structured cause for that, so it goes by the message.
func (e *DeniedError) ByAuthorizer() bool {
	return strings.Contains(e.Err.Error(), " cannot "+e.Permission.Verb+" resource ")
}

// NotServedError means that the API server responded, and does not serve a kind in the requested version.
type NotServedError struct {
	Kind schema.GroupVersionKind
	// Versions lists the other versions of the group that do serve the kind.
	Versions []string
	// Suggestion, if it is set, proposes a served kind or group with a similar name.
	Suggestion string
}

func (e *NotServedError) Error() string {
	text := fmt.Sprintf("the cluster does not serve %s in %s", e.Kind.Kind, e.Kind.GroupVersion())
	if len(e.Versions) > 0 {
		text += "; it is served in " + strings.Join(e.Versions, ", ")
	}
	if e.Suggestion != "" {
		text += "; " + e.Suggestion
	}
	return text
}

// NotWatchableError means that a kind is served without the verbs list and watch, as those of metrics.k8s.io are.
type NotWatchableError struct {
	Kind schema.GroupVersionKind
	// Verbs lists the verbs that the kind has.
	Verbs []string
}

func (e *NotWatchableError) Error() string {
	return fmt.Sprintf("%s in %s cannot be watched, which a rule needs: the cluster serves it only with the verbs %s",
		e.Kind.Kind, e.Kind.GroupVersion(), strings.Join(e.Verbs, ", "))
}

// transportError returns the error of apiTransport without the text that net/http and client-go wrap around it.
func (c *Client) transportError(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if unreachable, ok := errors.AsType[*UnreachableError](err); ok {
		return unreachable
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	if errors.Is(err, ctx.Err()) {
		// client-go does not call the transport when the context is already done.
		return c.base.unreachable(ctx, err)
	}
	return err
}

// requestError is transportError for a request on a resource. It also wraps a 403 in a *DeniedError.
func (c *Client) requestError(ctx context.Context, err error, needed Permission) error {
	err = c.transportError(ctx, err)
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || status.ErrStatus.Code != http.StatusForbidden {
		return err
	}
	if account, ok := strings.CutPrefix(c.user, "system:serviceaccount:"); ok {
		// If impersonation itself is denied, the Status names the service account and not the requested object.
		namespace, name, _ := strings.Cut(account, ":")
		details := status.ErrStatus.Details
		namesAccount := details != nil && details.Kind == "serviceaccounts" && details.Name == name
		requestedAccount := needed.Resource == "serviceaccounts" && needed.Name == name
		if namesAccount && !requestedAccount {
			needed = Permission{Verb: verbImpersonate, Resource: details.Kind, Namespace: namespace, Name: name}
		}
	}
	return &DeniedError{Permission: needed, Err: err}
}

// statusError consumes an error response. It returns the Status in the body and true, or else a generic one and false.
func statusError(method string, response *http.Response) (*apierrors.StatusError, bool) {
	defer func() { _ = response.Body.Close() }()
	// If the body breaks off, the status code still says enough.
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBody))
	code := response.StatusCode
	status, ok := DecodeStatus(body)
	if !ok {
		quote := strings.Join(strings.Fields(string(body[:min(len(body), maxQuote)])), " ")
		status = apierrors.NewGenericServerResponse(code, method, schema.GroupResource{}, "", quote, 0, true).ErrStatus
	}
	status.Code = int32(code)
	removeQuotedObject(&status)
	if seconds, err := strconv.ParseInt(response.Header.Get("Retry-After"), 10, 32); err == nil && seconds > 0 {
		status.Details = cmp.Or(status.Details, &metav1.StatusDetails{})
		status.Details.RetryAfterSeconds = int32(seconds)
	}
	return &apierrors.StatusError{ErrStatus: status}, ok
}

// removeQuotedObject shortens the Status for an invalid patch. The API server quotes the whole patched object in it,
// which would put a Secret's values into logs and Events.
func removeQuotedObject(status *metav1.Status) {
	if status.Details == nil {
		return
	}
	for i, cause := range status.Details.Causes {
		detail := strings.TrimPrefix(cause.Message, "Invalid value: ")
		if quoted, err := strconv.QuotedPrefix(detail); err == nil && cause.Field == "patch" {
			status.Message = "the patch is invalid" + detail[len(quoted):]
			status.Details.Causes[i].Message = status.Message
		}
	}
}

// DecodeStatus decodes a Status from JSON or protobuf. The API server reports errors in the requested encoding.
func DecodeStatus(body []byte) (status metav1.Status, ok bool) {
	if message, isProtobuf := bytes.CutPrefix(body, []byte("k8s\x00")); isProtobuf {
		var envelope runtime.Unknown
		ok = envelope.Unmarshal(message) == nil && envelope.Kind == "Status" && status.Unmarshal(envelope.Raw) == nil
	} else {
		ok = json.Unmarshal(body, &status) == nil && status.Kind == "Status"
	}
	return status, ok
}
