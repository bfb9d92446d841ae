package rules

type httpVerb struct {
	HTTP *httpSpec `json:"http" doc:"An HTTP request."`
}

type httpSpec struct {
	origin
	Method       *node `json:"method" is:"string" doc:"GET, HEAD, POST, PUT, PATCH or DELETE. Default: GET, or POST when there is a body."`
	URL          *node `json:"url" is:"string" required:"true" doc:"Template. Values inside a longer URL are percent-encoded."`
	Headers      *node `json:"headers" is:"object,string" items:"string,number,boolean" blank:"true" doc:"Template of a map of request headers."`
	JSON         *node `json:"json" is:"any" doc:"Template of a value to send as JSON."`
	Body         *node `json:"body" is:"string" blank:"true" doc:"Template of a text to send as it is."`
	Timeout      *node `json:"timeout" is:"string,number" doc:"How long one attempt may take. Default: 10s."`
	Expect       *node `json:"expect" is:"integer,array" items:"integer" doc:"The status codes that count as success. Default: any 2xx."`
	Save         *node `json:"save" is:"string" doc:"Expression over response. Its value is actions.NAME from then on. Readers of the object can see it."`
	Key          *node `json:"key" is:"any" doc:"Template. The request is sent again when this changes, and not when its URL or body does."`
	AllowedHosts *node `json:"allowedHosts" is:"array" items:"string" doc:"The hosts that a computed URL may name: name, name:port or *.suffix."`
	CA           *node `json:"ca" is:"string" doc:"Template of the PEM certificates to trust in place of the system's."`
}

func (v httpVerb) compile(c *compiler, s *step) {
	s.action.HTTP = c.request(s, v.HTTP)
}
