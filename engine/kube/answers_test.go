package kube

import (
	"errors"
	"io"
	"net/http"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var audited = http.Header{AuditIDHeader: {"1"}}

func TestOnlyTheAPIServerIsBelieved(t *testing.T) {
	const (
		missing = `{"apiVersion":"v1","kind":"Status","reason":"NotFound","details":{"name":"b"}}`
		success = `{"apiVersion":"v1","kind":"Status","status":"Success"}`
	)
	unreachable := func(err error) bool {
		return errors.As(err, new(*UnreachableError)) && apierrors.ReasonForError(err) == metav1.StatusReasonUnknown
	}
	succeeds := func(err error) bool { return err == nil }
	unknownPath := func(err error) bool { return IsUnknownPath(err) && !apierrors.IsNotFound(err) }
	for name, c := range map[string]struct {
		method string
		reply  reply
		want   func(error) bool
	}{
		"the object":                {"GET", reply{code: 200, body: podB}, succeeds},
		"a deletion":                {"DELETE", reply{code: 200, body: success}, succeeds},
		"a missing object":          {"GET", reply{code: 404, body: missing, header: audited}, apierrors.IsNotFound},
		"a missing resource":        {"GET", reply{code: 404, body: "404 page not found", header: audited}, unknownPath},
		"a plain 404":               {"DELETE", reply{code: 404, body: "default backend"}, unreachable},
		"a proxy's own Status":      {"DELETE", reply{code: 404, body: missing}, unreachable},
		"a plain 403":               {"GET", reply{code: 403, body: "<html>"}, unreachable},
		"a plain 409":               {"PATCH", reply{code: 409}, unreachable},
		"a plain 422":               {"PATCH", reply{code: 422, body: `{"error":"no"}`}, unreachable},
		"a login page":              {"DELETE", reply{code: 200, body: "<html>"}, unreachable},
		"no content":                {"DELETE", reply{code: 204}, unreachable},
		"other JSON":                {"DELETE", reply{code: 200, body: `{"status":"Success"}`}, unreachable},
		"a Status for an object":    {"PATCH", reply{code: 200, body: success}, unreachable},
		"a failure with status 200": {"DELETE", reply{code: 200, body: missing}, unreachable},
		"half an object":            {"GET", reply{code: 200, body: podB[:len(podB)-1]}, unreachable},
		"another object":            {"GET", reply{code: 200, body: `{"apiVersion":"v1","kind":"Pod"}`}, unreachable},
		"a cached object":           {"GET", reply{code: 200, body: podB, header: http.Header{"Age": {"9"}}}, unreachable},
	} {
		client, _ := clientOn(t, reply{code: 200, header: audited}, c.reply)
		if err := client.Ping(t.Context()); err != nil {
			t.Fatal(err)
		}
		_, err := client.Do(t.Context(), Request{Method: c.method, Resource: pods, Namespace: "a", Name: "b"})
		if !c.want(err) {
			t.Errorf("%s returns %v", name, err)
		}
	}
}

func TestAMissingObjectIsBelievedBehindAProxyThatRemovesHeaders(t *testing.T) {
	client, _ := clientOn(t, reply{code: 404, body: `{"kind":"Status","reason":"NotFound","details":{"name":"b"}}`})
	if _, err := client.Do(t.Context(), Request{Resource: nodes, Name: "b"}); !IsMissingObject(err, "b") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyAnAnswerSaysThatAKindIsNotServed(t *testing.T) {
	onlyScale := reply{code: 200, body: `{"groupVersion":"apps/v1","resources":[{"name":"x/scale","kind":"Deployment"}]}`}
	groups := func(name, version string) reply {
		return reply{code: 200, body: `{"groups":[{"name":"` + name + `","versions":[{"version":"` + version + `"}]}]}`}
	}
	for name, c := range map[string]struct {
		replies   []reply
		notServed bool
	}{
		"the group is not listed":    {[]reply{{code: 404}, groups("batch", "v1")}, true},
		"the group has just gone":    {[]reply{{code: 404, header: audited}, groups("apps", "v1")}, true},
		"only a subresource has it":  {[]reply{onlyScale, groups("apps", "v1")}, true},
		"a 404 for everything":       {[]reply{{code: 404}}, false},
		"a 404 for a listed group":   {[]reply{{code: 404}, groups("apps", "v1")}, false},
		"another version is unknown": {[]reply{{code: 404}, groups("apps", "v2"), {code: 503}}, false},
		"no list of groups":          {[]reply{{code: 404}, {code: 200, body: `{}`}}, false},
		"other JSON":                 {[]reply{{code: 200, body: `{}`}}, false},
		"a page":                     {[]reply{{code: 200, body: `<html>`}}, false},
		"a refusal":                  {[]reply{{code: 403}}, false},
		"an outage":                  {[]reply{{code: 503}}, false},
		"no response":                {[]reply{{err: io.EOF}}, false},
	} {
		client, _ := clientOn(t, c.replies...)
		_, err := client.Resource(t.Context(), deployments.Kind)
		if err == nil || errors.As(err, new(*NotServedError)) != c.notServed {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
