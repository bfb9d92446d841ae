package chaos

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/test/harness"
)

// eventsPath is where hooks tell the service of events.
const eventsPath = "/events"

// service is a fake external API that stores records, takes note of events and honours idempotency keys.
type service struct {
	mu      sync.Mutex
	records map[string]record
	// events holds the names of the events that it has been told of, in the order of their first arrival.
	events []string
	// answers holds the request and the response for each idempotency key.
	answers    map[string]answer
	violations []string
	journal    []string
	choose     func(*http.Request) harness.Fault
}

type record struct {
	Owner types.UID
	Value string
}

type answer struct {
	request, body string
	status        int
}

func newService() *service {
	return &service{records: map[string]record{}, answers: map[string]answer{}}
}

// inject selects faults for later requests, like [harness.Proxy.Inject].
func (s *service) inject(choose func(*http.Request) harness.Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.choose = choose
}

func (s *service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var fault harness.Fault
	s.mu.Lock()
	if s.choose != nil {
		fault = s.choose(r)
	}
	s.mu.Unlock()
	if fault != nil {
		fault(w, r, http.HandlerFunc(s.serve))
	} else {
		s.serve(w, r)
	}
}

func (s *service) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	key, request := r.Header.Get("Idempotency-Key"), fmt.Sprintf("%s %s %s", r.Method, r.URL.Path, body)
	s.mu.Lock()
	defer s.mu.Unlock()
	given, repeated := s.answers[key]
	switch {
	case key == "":
		s.violations = append(s.violations, request+" has no idempotency key")
	case !repeated:
		if r.URL.Path == eventsPath {
			given = s.noteEvent(string(body))
		} else {
			given = s.execute(r.Method, path.Base(r.URL.Path), body)
		}
		given.request = request
		s.answers[key] = given
		s.journal = append(s.journal,
			fmt.Sprint(time.Now().Format(clock), request, ": ", given.status, " ", given.body))
	case given.request != request:
		s.violations = append(s.violations, fmt.Sprintf("%s has the idempotency key of %s", request, given.request))
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(max(given.status, http.StatusOK))
	_, _ = io.WriteString(w, given.body)
}

// noteEvent is called once for each idempotency key.
func (s *service) noteEvent(name string) answer {
	if slices.Contains(s.events, name) {
		s.violations = append(s.violations, fmt.Sprintf("the event %q came under a second idempotency key", name))
	}
	s.events = append(s.events, name)
	return answer{status: http.StatusOK, body: "{}"}
}

func (s *service) execute(method, id string, body []byte) answer {
	if method == http.MethodPost {
		id = fmt.Sprint("r", len(s.answers))
		s.records[id] = record{}
	}
	stored, exists := s.records[id]
	switch {
	case !exists:
		return answer{status: http.StatusNotFound}
	case method == http.MethodDelete:
		delete(s.records, id)
	case json.Unmarshal(body, &stored) != nil:
		return answer{status: http.StatusBadRequest}
	default:
		s.records[id] = stored
	}
	return answer{status: http.StatusOK, body: fmt.Sprintf(`{"id": %q}`, id)}
}

func (s *service) requestLog() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.journal, "\n")
}

// serviceState is a copy of what the service knows.
type serviceState struct {
	records map[string]record
	events  []string
	// violations describes each misuse of an idempotency key.
	violations []string
}

func (s *service) state() serviceState {
	s.mu.Lock()
	defer s.mu.Unlock()
	return serviceState{
		records: maps.Clone(s.records), events: slices.Clone(s.events), violations: slices.Clone(s.violations),
	}
}
