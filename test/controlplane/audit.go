package controlplane

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

const auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - {level: Metadata, users: [` + controllersUser + `], verbs: [watch]}
  - {level: None, users: [` + controllersUser + `, ` + adminUser + `, "system:apiserver"]}
  - {level: Metadata}
`

// Requests returns one user's requests from the audit log, oldest first. The API server logs a request shortly after
// its effect becomes visible.
func (c *ControlPlane) Requests(user string) (Requests, error) {
	c.audit.mu.Lock()
	defer c.audit.mu.Unlock()
	err := c.audit.catchUp()
	return slices.Clone(c.audit.byUser[user]), err
}

// auditLog follows the API server's audit log.
type auditLog struct {
	path string

	mu     sync.Mutex
	offset int64
	byUser map[string]Requests
	// watches maps the audit ID of each open watch to its index in the user's requests.
	watches map[string]int
}

type auditEvent struct {
	AuditID, Stage, Verb, RequestURI string
	User, ImpersonatedUser           struct{ Username string }
	ObjectRef                        struct{ APIGroup, Resource, Subresource, Namespace, Name string }
	ResponseStatus                   struct{ Code int }
	StageTimestamp                   time.Time
}

func newAuditLog(path string) *auditLog {
	return &auditLog{path: path, byUser: map[string]Requests{}, watches: map[string]int{}}
}

func (a *auditLog) catchUp() error {
	file, err := os.Open(a.path)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Seek(a.offset, io.SeekStart); err != nil {
		return err
	}
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		a.offset += int64(len(line))
		var event auditEvent
		if err := json.Unmarshal(line, &event); err != nil {
			return fmt.Errorf("%s: %w", a.path, err)
		}
		a.record(&event)
	}
}

func (a *auditLog) record(event *auditEvent) {
	user, object := event.User.Username, event.ObjectRef
	if index, open := a.watches[event.AuditID]; open {
		a.byUser[user][index].Open = false
		delete(a.watches, event.AuditID)
		return
	}
	started := event.Stage == "ResponseStarted"
	if started {
		a.watches[event.AuditID] = len(a.byUser[user])
	}
	resource := strings.TrimSuffix(object.Resource+"/"+object.Subresource, "/")
	if IsForStatus(event.RequestURI) {
		resource = StatusConfigMaps
	}
	a.byUser[user] = append(a.byUser[user], Request{
		Verb: event.Verb, URI: event.RequestURI, Code: event.ResponseStatus.Code, Time: event.StageTimestamp,
		Group: object.APIGroup, Resource: resource,
		Namespace: object.Namespace, Name: object.Name,
		As: event.ImpersonatedUser.Username, Open: started,
	})
}

// endWatches marks every watch as closed, because a killed API server cannot log that they ended.
func (a *auditLog) endWatches() {
	a.mu.Lock()
	defer a.mu.Unlock()
	// The next call of Requests continues from the same offset, and reports any error.
	_ = a.catchUp()
	for _, requests := range a.byUser {
		for i := range requests {
			requests[i].Open = false
		}
	}
	clear(a.watches)
}
