package ui

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/plan"
)

// coreGroup stands for the core API group in a path. The group of a CRD has a dot, so none can have this name.
const coreGroup = "core"

type link struct{ Text, URL string }

func ruleURL(name string) string { return "/rules/" + url.PathEscape(name) }

func objectURL(ref object.Ref) string {
	path := "/objects"
	group := cmp.Or(ref.Kind.Group, coreGroup)
	for _, part := range []string{group, ref.Kind.Version, ref.Kind.Kind, ref.Namespace, ref.Name} {
		if part != "" {
			path += "/" + url.PathEscape(part)
		}
	}
	return path
}

// nameURL is objectURL for a name in a report. It returns "" for an object of another cluster, which has no page.
func nameURL(name plan.Name) string {
	if name.Cluster != "" {
		return ""
	}
	kind := schema.FromAPIVersionAndKind(name.APIVersion, name.Kind)
	return objectURL(object.Ref{Kind: kind, Namespace: name.Namespace, Name: name.Name})
}

// requestedObject is the inverse of objectURL.
func requestedObject(r *http.Request) object.Ref {
	kind := schema.GroupVersion{Group: r.PathValue("group"), Version: r.PathValue("version")}.WithKind(r.PathValue("kind"))
	if kind.Group == coreGroup {
		kind.Group = ""
	}
	return object.Ref{Kind: kind, Namespace: r.PathValue("namespace"), Name: r.PathValue("name")}
}

// withQuery returns a path with a query in which one parameter is set, or removed if its value is empty.
func withQuery(path string, query url.Values, key, value string) string {
	changed := url.Values{}
	maps.Copy(changed, query)
	changed.Set(key, value)
	if value == "" {
		changed.Del(key)
	}
	if len(changed) == 0 {
		return path
	}
	return path + "?" + changed.Encode()
}
