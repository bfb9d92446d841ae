package rules

import (
	"net/http"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/yamlnode"
)

// These are the default of pages.max, and its largest value.
const (
	defaultMaxPages = 100
	largestMaxPages = 10000
)

// Pages says how a GET finds the further pages of a list.
type Pages struct {
	// Next gives the next page's URL or, with Param, its cursor. If it is nil, the Link header names the next page.
	Next *expression.Expression
	// Param is the query parameter that takes the cursor.
	Param string
	Max   int
}

type pagesSpec struct {
	yamlnode.Origin
	Next  *yamlnode.Node `json:"next" is:"string"`
	Param *yamlnode.Node `json:"param" is:"string"`
	Max   *yamlnode.Node `json:"max" is:"integer"`
}

// Docs implements yamlnode.Documented.
func (*pagesSpec) Docs() map[string]string {
	return map[string]string{
		"next":  "Expression over response: the next page's URL or cursor, or nil at the end. Default: the Link header.",
		"param": "The query parameter that takes the value of next, if that is a cursor and not a URL.",
		"max":   "The most pages that the list may have. A longer list is an error. Default: 100.",
	}
}

func (a *actionCompiler) pages(request *httpSpec, method string, in location) *Pages {
	spec := request.Pages
	if spec == nil {
		return nil
	}
	switch at := request.YAML.KeyAt("pages"); {
	case method != http.MethodGet:
		a.Errorf(at, "only a GET can have pages")
	case !request.YAML.Has("save"):
		a.Errorf(at, "pages needs save, which gives the items of one page").Suggest("add save: response.json.items")
	}
	pages := &Pages{
		Next: a.formulas.expression(spec.Next, in.at("next").with(varResponse)).expression,
		Max:  defaultMaxPages,
	}
	if a.Literal(spec.Param, "param") {
		pages.Param = spec.Param.Raw
		if !spec.YAML.Has("next") {
			a.Errorf(spec.YAML.KeyAt("param"), "param needs next, which gives the cursor")
		}
	}
	if spec.Max != nil {
		count, _ := spec.Max.Value.(int64)
		if count < 1 || count > largestMaxPages {
			a.Errorf(spec.Max.At, "max must be from 1 to %d", largestMaxPages)
		}
		pages.Max = int(count)
	}
	return pages
}
