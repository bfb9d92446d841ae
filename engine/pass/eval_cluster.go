package pass

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/rules/template"
)

// cluster renders the name of a remote cluster. It returns "" for the engine's own, which a nil template stands for.
// A computed name may come from a tenant's object, so the cluster's Secret must list that object's namespace.
func (ev *evaluator) cluster(t *template.Template, e *env) (string, error) {
	if t == nil {
		return "", nil
	}
	name, err := clusterName(t, e)
	if err != nil {
		return "", err
	}
	if _, literal := t.Literal(); literal || slices.Contains(ev.allowedClusters, name) {
		return name, nil
	}
	// A Secret beside the object needs no such consent, because it lends the object nothing from another namespace.
	if namespace := ev.Ref.Namespace; namespace != "" && !strings.HasPrefix(name, namespace+"/") {
		annotation, err := ev.World.ClusterNamespaces(ev.ctx, name)
		if err != nil {
			return "", err
		}
		if !Consents(annotation, namespace) {
			return "", fmt.Errorf("cluster %q does not serve namespace %s: the annotation %s of its Secret does not list it",
				name, namespace, marks.Namespaces)
		}
	}
	ev.allowedClusters = append(ev.allowedClusters, name)
	return name, nil
}

// clusterName returns NAME for a Secret in the engine's namespace, or NAMESPACE/NAME for a cluster that the rule writes
// as a map. No computed value can turn the first form into the second.
func clusterName(t *template.Template, e *env) (string, error) {
	if t.Field("namespace") == nil {
		return clusterPart(t, e, "name", validation.IsDNS1123Subdomain)
	}
	namespace, err := clusterPart(t.Field("namespace"), e, "namespace", validation.IsDNS1123Label)
	if err != nil {
		return "", err
	}
	name, err := clusterPart(t.Field("name"), e, "name", validation.IsDNS1123Subdomain)
	return namespace + "/" + name, err
}

func clusterPart(t *template.Template, e *env, part string, problems func(string) []string) (string, error) {
	text, err := t.RenderText(e)
	switch {
	case errors.Is(err, template.ErrNil):
		// ErrNil is not wrapped, because a look-up would take it for an empty filter and find nothing.
		return "", errors.New("cluster: " + err.Error())
	case err != nil:
		return "", prefix("cluster", err)
	case text == "":
		return "", fmt.Errorf("cluster: the %s is empty", part)
	case problems(text) != nil:
		return "", fmt.Errorf("cluster: %q cannot be the %s of a Secret", text, part)
	}
	return text, nil
}

// Consents reports whether the windvane.dev/namespaces annotation of a cluster's Secret lists a namespace.
func Consents(annotation, namespace string) bool {
	listed := strings.FieldsFunc(annotation, func(r rune) bool { return r == ',' || r <= ' ' })
	return slices.Contains(listed, namespace) || slices.Contains(listed, "*")
}

// clustersInUse lists the clusters from which the pass may have read objects, beginning with the engine's own.
func (ev *evaluator) clustersInUse() []string {
	clusters := append([]string{""}, ev.allowedClusters...)
	addLiteral := func(t *template.Template) {
		if t == nil {
			return
		}
		if _, literal := t.Literal(); literal {
			name, _ := clusterName(t, ev.env()) // The compiler has checked a literal.
			clusters = append(clusters, name)
		}
	}
	for _, lookup := range ev.rule.Related {
		addLiteral(lookup.Cluster)
	}
	for _, action := range ev.actions {
		addLiteral(action.Cluster)
	}
	return clusters
}
