package engine

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"

	"github.com/go-json-experiment/json"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/plan"
	"windvane.dev/windvane/engine/world/live"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/jsonvalue"
)

var definitions = object.Resource{
	Kind:   schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"},
	Plural: "customresourcedefinitions",
}

// invalidError is a fault of the rule's text that only the cluster can show.
type invalidError struct{ error }

// define makes the CRD of a rule if it is missing, and checks that it could be updated. With update, it also does that.
func (s *supervisor) define(t *tenure, rule *rules.Rule, update bool) error {
	if rule.Definition == nil {
		return nil
	}
	client := s.Client
	if user := live.User(rule); user != "" {
		var err error
		if client, err = client.As(user); err != nil {
			return err
		}
	}
	next, stored := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(rule.Definition)}, &unstructured.Unstructured{}
	request := kube.Request{Resource: definitions, Name: next.GetName()}
	response, err := client.Do(t.lost, request)
	if err == nil {
		err = stored.UnmarshalJSON(response)
	}
	writes, foreign, refusal := plan.Redefines(s.Instance, rule, stored.Object)
	switch {
	case apierrors.IsNotFound(err):
		next.SetResourceVersion("1")
	case err != nil:
		return err
	case refusal != nil:
		return invalidError{refusal}
	case !writes:
		if foreign && update {
			s.log.Warn("the CRD is someone else's, so define leaves it as it is; to hand it over, set its annotation "+marks.DefinitionAnnotation+" to "+s.Instance, "crd", next.GetName())
		}
		return nil
	default:
		if next.SetResourceVersion(stored.GetResourceVersion()); !update {
			return nil
		}
	}

	annotations := map[string]string{marks.DefinitionAnnotation: s.Instance + " " + jsonvalue.Hash(rule.Definition)}
	maps.Copy(annotations, next.GetAnnotations())
	next.SetAnnotations(annotations)
	request.Method, request.ContentType = http.MethodPatch, string(types.ApplyYAMLPatchType)
	request.Query = url.Values{"fieldManager": {marks.ChildManager(s.Instance)}, "force": {"true"}}
	if request.Body, err = json.Marshal(next.Object); err != nil {
		return err
	}
	if _, err = client.Do(t.lost, request); apierrors.IsInvalid(err) {
		return invalidError{fmt.Errorf("%s: %w", rule.PositionOf("define"), err)}
	} else if err == nil {
		s.Client.Forget(rule.Watch[0].Kind)
		s.log.Info("defined " + next.GetName())
	}
	return err
}

// restoreDefinition makes the CRD of a running rule again when it has gone.
func (s *supervisor) restoreDefinition(t *tenure, r *revision) {
	if absent, ok := errors.AsType[*kube.NotServedError](r.world.Health().Blocked); ok && absent.Kind == r.rule.Watch[0].Kind && !r.rule.Suspend {
		if err := s.define(t, r.rule, false); err != nil {
			s.log.Debug("cannot make the CRD again", "error", err)
		}
	}
}
