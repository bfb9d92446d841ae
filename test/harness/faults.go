package harness

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A Fault deals with a request to a [Proxy]. The handler forward is the API server.
type Fault func(w http.ResponseWriter, r *http.Request, forward http.Handler)

// Drop breaks off the request with no answer.
func Drop(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

// Stall gives no answer until the client gives up.
func Stall(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() }

// Refuse answers with an error status, as the API server would. A 429 has Retry-After: 1.
func Refuse(code int) Fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		status := apierrors.NewGenericServerResponse(code, r.Method, schema.GroupResource{}, "", "injected fault", 0, false).Status()
		status.APIVersion, status.Kind = "v1", "Status"
		if code == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "1")
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		_ = json.NewEncoder(w).Encode(status)
	}
}

// AfterWrite lets a write through, and gives the client the fault in place of the answer.
func AfterWrite(fault Fault) Fault {
	return func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if r.Method != http.MethodGet {
			forward.ServeHTTP(httptest.NewRecorder(), r)
		}
		fault(w, r, forward)
	}
}

// On picks fault for the requests that have this method, or any if it is empty,
// and text in their path and query: On("PATCH", "/configmaps/", Refuse(500)).
func On(method, text string, fault Fault) func(*http.Request) Fault {
	return func(r *http.Request) Fault {
		if (method == "" || method == r.Method) && strings.Contains(r.URL.RequestURI(), text) {
			return fault
		}
		return nil
	}
}

// OnWatch picks fault for the watches of a resource.
func OnWatch(resource string, fault Fault) func(*http.Request) Fault {
	return func(r *http.Request) Fault {
		if IsWatch(r) && strings.HasSuffix(r.URL.Path, "/"+resource) {
			return fault
		}
		return nil
	}
}

// Times keeps only the first count faults that choose picks.
func Times(count int, choose func(*http.Request) Fault) func(*http.Request) Fault {
	return func(r *http.Request) Fault {
		fault := choose(r)
		if fault == nil || count == 0 {
			return nil
		}
		count--
		return fault
	}
}

// IsWatch reports whether a request is a watch.
func IsWatch(r *http.Request) bool { return r.URL.Query().Get("watch") == "true" }
