package world

import (
	"net/http"
	"net/url"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/fields"
)

// Apply creates or updates a child.
type Apply struct {
	Ref      object.Ref
	Manifest map[string]any
	Manager  string
	// With no UID, the request only creates, and is a conflict if the object exists. With one,
	// it only updates that object.
	UID types.UID
	// ResourceVersion, if set, is a precondition of an update.
	ResourceVersion string
	// Reads is the fields that the returned object must hold, besides the engine's own managedFields.
	Reads *fields.Set
	// CreateByPOST allows the world to create the object with a POST, which costs the server less than an apply.
	CreateByPOST bool
	// DryRun only asks whether the server would accept the object as a new one, and may return no object.
	// It is no error if an object of that name exists, or if that object uses up a quota.
	DryRun bool
}

// Patch changes an existing object, or its subresource.
type Patch struct {
	Target      *object.Object
	Subresource string
	Body        map[string]any
	Manager     string
	As          Identity
	// Reads is the fields that the returned object must hold, besides the engine's own managedFields. Nil means all.
	Reads *fields.Set
	// DryRun only asks whether the server would accept the patch, and returns no object.
	DryRun bool
}

// Event is a Kubernetes Event.
type Event struct {
	Type, Reason, Message string
	// Own is true for a warning of the engine's own, and false for an event action.
	Own bool
}

// Request is an HTTP request whose host the pass has checked against the action's allowedHosts.
type Request struct {
	Method  string
	URL     string
	Header  http.Header
	Body    []byte
	Timeout time.Duration
	// CA holds PEM certificates to trust in place of the system's.
	CA string
	// ComputedHost is true if the host comes from an expression, and so may have been chosen by an object's author.
	ComputedHost bool
	// ClientCert is zero without mutual TLS.
	ClientCert KeyPair
	// OAuth2, if set, says how to get the request's access token. The pass never sees that token.
	OAuth2 *OAuth2
	// Tenant is the namespace of the tenant rule that sends the request, or "".
	Tenant string
}

// KeyPair is a certificate chain and its private key, in PEM.
type KeyPair struct{ Cert, Key string }

// OAuth2 describes a client credentials grant. The pass has checked TokenURL as it has the request's URL.
type OAuth2 struct {
	TokenURL string
	// ComputedHost is that of TokenURL.
	ComputedHost           bool
	ClientID, ClientSecret string
	// InBody sends the ID and the secret as form fields, and not in the Authorization header.
	InBody bool
	Scopes []string
	Params url.Values
}

// CredentialsError says that a request has had no effect, because there is no access token or usable client
// certificate to send it with.
type CredentialsError struct{ Err error }

func (e *CredentialsError) Error() string { return e.Err.Error() }
func (e *CredentialsError) Unwrap() error { return e.Err }

// Response is the answer to a Request.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
	// Redirected is true if the answer is to a request for another path, or with another method.
	Redirected bool
}
