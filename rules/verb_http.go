package rules

import (
	"windvane.dev/windvane/rules/yamlnode"
)

type httpVerb struct {
	HTTP *httpSpec `json:"http"`
}

// Docs implements yamlnode.Documented.
func (*httpVerb) Docs() map[string]string {
	return map[string]string{
		"http": "An HTTP request.",
	}
}

type httpSpec struct {
	yamlnode.Origin
	Method       *yamlnode.Node  `json:"method" is:"string"`
	URL          *yamlnode.Node  `json:"url" is:"string" required:"true"`
	Headers      *yamlnode.Node  `json:"headers" is:"object,string" items:"string,number,boolean" blank:"true"`
	JSON         *yamlnode.Node  `json:"json" is:"any"`
	Body         *yamlnode.Node  `json:"body" is:"string" blank:"true"`
	Form         *yamlnode.Node  `json:"form" is:"object,string"`
	Timeout      *yamlnode.Node  `json:"timeout" is:"string,number"`
	Expect       *yamlnode.Node  `json:"expect" is:"integer,array" items:"integer"`
	Save         *yamlnode.Node  `json:"save" is:"string"`
	Key          *yamlnode.Node  `json:"key" is:"any"`
	AllowedHosts *yamlnode.Node  `json:"allowedHosts" is:"array" items:"string"`
	CA           *yamlnode.Node  `json:"ca" is:"string"`
	Auth         *authSpec       `json:"auth"`
	ClientCert   *clientCertSpec `json:"clientCert"`
	Pages        *pagesSpec      `json:"pages"`
}

// Docs implements yamlnode.Documented.
func (*httpSpec) Docs() map[string]string {
	return map[string]string{
		"method":       "GET, HEAD, POST, PUT, PATCH or DELETE. Default: GET, or POST when there is a body.",
		"url":          "Template. Values inside a longer URL are percent-encoded.",
		"headers":      "Template of a map of request headers.",
		"json":         "Template of a value to send as JSON.",
		"body":         "Template of a text to send as it is.",
		"form":         "Template of a map to send form-encoded. A list repeats its key.",
		"timeout":      "How long one attempt may take. Default: 10s.",
		"expect":       "The status codes that count as success. Default: any 2xx.",
		"save":         "Expression over response. Its value is actions.NAME from then on. Readers of the object can see it.",
		"key":          "Template. The request is sent again when this changes, and not when its URL or body does.",
		"allowedHosts": "The hosts that a computed URL may name: name, name:port or *.suffix.",
		"ca":           "Template of the PEM certificates to trust in place of the system's.",
		"auth":         "How to log in: basic or oauth2. A change of credentials sends nothing again.",
		"clientCert":   "The client's certificate, for mutual TLS.",
		"pages": "Fetches every page of a list. save gives the items of one page, " +
			"and actions.NAME holds those of all.",
	}
}

func (v httpVerb) compile(a *actionCompiler) {
	a.action.HTTP = a.request(v.HTTP)
}
