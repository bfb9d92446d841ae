package merge

import (
	"testing"

	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/openapi"
)

func TestOwnershipTellsDrift(t *testing.T) {
	const ports = `spec: {containers: [{name: a, ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]}]}`
	port := func(protocol, more string) string {
		return `"k:{\"containerPort\":53,\"protocol\":\"` + protocol + `\"}":{".":{},"f:containerPort":{}` + more + `}`
	}
	container := func(fields string) string {
		return `{"f:spec":{"f:containers":{"k:{\"name\":\"a\"}":{".":{},"f:name":{},` + fields + `}}}}`
	}
	for name, c := range map[string]struct {
		declared, ownership string
		settled             bool
	}{
		"a field is owned":          {`spec: {hostname: a}`, `{"f:spec":{"f:hostname":{}}}`, true},
		"a field is lost":           {`spec: {hostname: a, nodeName: b}`, `{"f:spec":{"f:hostname":{}}}`, false},
		"nothing is owned":          {`spec: {hostname: a}`, ``, false},
		"an atomic map":             {`spec: {nodeSelector: {a: b}}`, `{"f:spec":{"f:nodeSelector":{}}}`, true},
		"an atomic list is lost":    {`spec: {hostname: a, tolerations: []}`, `{"f:spec":{"f:hostname":{}}}`, false},
		"an empty list that merges": {`spec: {hostname: a, volumes: []}`, `{"f:spec":{"f:hostname":{}}}`, true},
		"a key with a default": {
			ports,
			container(`"f:ports":{` + port("TCP", "") + `,` + port("UDP", `,"f:protocol":{}`) + `}`),
			true,
		},
		"an item is lost": {ports, container(`"f:ports":{` + port("UDP", `,"f:protocol":{}`) + `}`), false},
		"a field of an item is lost": {
			`spec: {containers: [{name: a, image: x, tty: true}]}`,
			container(`"f:tty":{}`),
			false,
		},
		"a set": {`metadata: {finalizers: [a]}`, `{"f:metadata":{"f:finalizers":{"v:\"a\"":{}}}}`, true},
		"a member is lost": {
			`metadata: {finalizers: [a, b]}`,
			`{"f:metadata":{"f:finalizers":{"v:\"a\"":{}}}}`,
			false,
		},
	} {
		t.Run(name, func(t *testing.T) {
			// Go iterates over maps in random order, and the result must not depend on it.
			for range 20 {
				if got := ParseFieldSet(c.ownership).coversMap(parseMap(t, c.declared), podSchema); got != c.settled {
					t.Fatalf("settled is %v", got)
				}
			}
		})
	}
}

func TestStatusOverlay(t *testing.T) {
	for name, c := range map[string]struct {
		before, declared, ownership string
		spared                      []fields.Path
		want                        string
	}{
		"others' fields stay":     {`{a: 1, theirs: 2}`, `{a: 3}`, `{"f:a":{}}`, nil, `{a: 3, theirs: 2}`},
		"a dropped field goes":    {`{a: 1, b: 2}`, `{a: 1}`, `{"f:a":{},"f:b":{}}`, nil, `{a: 1}`},
		"a failed field stays":    {`{a: 1, b: 2}`, `{a: 1}`, `{"f:a":{},"f:b":{}}`, []fields.Path{{"b"}}, `{a: 1, b: 2}`},
		"all failed":              {`{a: 1}`, `{}`, `{"f:a":{}}`, []fields.Path{{}}, `{a: 1}`},
		"a dropped key goes":      {`m: {a: 1, b: 2}`, `m: {a: 1}`, `{"f:m":{".":{},"f:a":{},"f:b":{}}}`, nil, `m: {a: 1}`},
		"a dropped map goes":      {`m: {a: 1}`, `{}`, `{"f:m":{".":{},"f:a":{}}}`, nil, `{}`},
		"but not others' keys":    {`m: {a: 1, theirs: 2}`, `{}`, `{"f:m":{".":{},"f:a":{}}}`, nil, `m: {theirs: 2}`},
		"nor the next time":       {`m: {theirs: 2}`, `{}`, `{"f:m":{}}`, nil, `m: {theirs: 2}`},
		"nor beside an empty map": {`m: {theirs: 2}`, `m: {}`, `{"f:m":{}}`, nil, `m: {theirs: 2}`},
	} {
		t.Run(name, func(t *testing.T) {
			before, declared := parseMap(t, c.before), parseMap(t, c.declared)
			got := Status(before, declared, ParseFieldSet(c.ownership), fields.Of(c.spared...), openapi.Any)
			expectValue(t, got, c.want)
		})
	}
}
