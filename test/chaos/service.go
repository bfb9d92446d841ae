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

	"windvane.dev/windvane/test/harness"
)

// service is a fake external API that stores records and honours idempotency keys.
type service struct {
	mu      sync.Mutex
	records map[string]record
	// answers holds the request and the response for each idempotency key.
	answers    map[string]answer
	violations []string
	journal    []string
	choose     func(*http.Request) harness.Fault
}

type record struct{ Owner, Value string }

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
		given = s.execute(r.Method, path.Base(r.URL.Path), body)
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

func (s *service) state() (records map[string]record, violations []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.records), slices.Clone(s.violations)
}
