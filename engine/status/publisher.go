package status

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"reflect"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/fields"
)

const (
	fieldManager = "windvane-status"
	// writeInterval and writeBurst limit the writes of one ConfigMap, as a token bucket.
	writeInterval = time.Second
	writeBurst    = 5
)

// Publisher keeps an instance's status ConfigMaps as they should be. It watches them, so it writes only what differs,
// also after a restart. It is not safe for concurrent use.
type Publisher struct {
	client              *kube.Client
	informers           *cache.Cache
	watch               *cache.Subscription
	namespace, instance string
	encoder             encoder
	// slots is keyed by the name of the ConfigMap.
	slots map[string]*slot
}

// slot is what a Publisher remembers of one ConfigMap.
type slot struct {
	limiter *rate.Limiter
	// rule or instance is what the ConfigMap was found to hold at resourceVersion.
	rule            Rule
	instance        Instance
	resourceVersion string
}

// NewPublisher starts to watch an instance's status ConfigMaps. The caller must call Close.
func NewPublisher(client *kube.Client, informers *cache.Cache, namespace, instance string) *Publisher {
	watch := informers.Subscribe(cache.Request{
		Resource:      kube.ConfigMaps(),
		Namespaces:    []string{namespace},
		LabelSelector: Selector(instance),
		Projection:    object.Projection{Fields: fields.Of(fields.Path{"binaryData"})},
	}, cache.Handler{})
	informers.Start()
	return &Publisher{
		client: client, informers: informers, watch: watch, namespace: namespace, instance: instance,
		slots: map[string]*slot{},
	}
}

// Close ends the watch.
func (p *Publisher) Close() { p.watch.Close() }

// Wait blocks until the ConfigMaps have been listed. It returns an error while they cannot be listed or watched.
func (p *Publisher) Wait(ctx context.Context) error { return p.watch.Wait(ctx) }

// Published returns what the ConfigMap of a rule holds. It is zero if there is none, or if it is damaged.
func (p *Publisher) Published(ctx context.Context, name string) Rule {
	current, _ := p.watch.Get(ctx, p.namespace, configMapName(p.instance, name))
	rule, _ := decode[Rule](dataOf(current))
	return rule
}

// Publish makes the ConfigMaps hold a status, as far as the rate limit allows at this time, and deletes those of other
// rules. It writes the instance's ConfigMap only once those of the rules are up to date, so a reader who finds the
// Sources of an edit also finds what the edit did to the rules.
func (p *Publisher) Publish(ctx context.Context, in Instance, now time.Time) error {
	wanted := map[string]bool{configMapName(p.instance, ""): true}
	complete := true
	var failure error
	for i := range in.Rules {
		wanted[configMapName(p.instance, in.Rules[i].Name)] = true
		done, err := p.publishRule(ctx, &in.Rules[i], now)
		if _, denied := errors.AsType[*kube.DeniedError](err); denied {
			return err // The same would happen to every other rule.
		}
		complete, failure = complete && done, errors.Join(failure, err)
	}
	if err := errors.Join(failure, p.deleteExcept(ctx, wanted)); err != nil {
		return err
	}
	if !complete {
		return nil
	}
	in.Rules = nil
	s := p.slotOf("")
	build := func() (*corev1.ConfigMap, error) { return p.encoder.instanceConfigMap(in) }
	done, err := p.write(ctx, "", reflect.DeepEqual(&s.instance, &in), now, build)
	if done {
		s.instance = in
	}
	return err
}

// Withdraw deletes all the ConfigMaps.
func (p *Publisher) Withdraw(ctx context.Context) error { return p.deleteExcept(ctx, nil) }

// publishRule writes a rule's ConfigMap, and reports whether that now shows the rule's state and revisions.
func (p *Publisher) publishRule(ctx context.Context, rule *Rule, now time.Time) (done bool, err error) {
	s := p.slotOf(rule.Name)
	build := func() (*corev1.ConfigMap, error) { return p.encoder.ruleConfigMap(p.instance, *rule) }
	if done, err = p.write(ctx, rule.Name, reflect.DeepEqual(&s.rule, rule), now, build); done {
		s.rule = *rule
	}
	// A rule whose objects never stop changing must not keep the instance's ConfigMap from being written.
	sameRevisions := s.rule.Revision == rule.Revision && s.rule.Starting == rule.Starting && s.rule.State == rule.State
	return sameRevisions, err
}

func (p *Publisher) slotOf(rule string) *slot {
	name := configMapName(p.instance, rule)
	if p.slots[name] == nil {
		p.slots[name] = &slot{limiter: rate.NewLimiter(rate.Every(writeInterval), writeBurst)}
	}
	return p.slots[name]
}

// write makes the ConfigMap of a rule, or of the instance, what build returns, and reports whether it is that now.
// unchanged says that build would return the same as at the last call that reported true.
func (p *Publisher) write(
	ctx context.Context, rule string, unchanged bool, now time.Time, build func() (*corev1.ConfigMap, error),
) (done bool, err error) {
	s, name := p.slotOf(rule), configMapName(p.instance, rule)
	current, err := p.watch.Get(ctx, p.namespace, name)
	switch {
	case err != nil:
		return false, err
	case unchanged && current != nil && current.ResourceVersion == s.resourceVersion:
		return true, nil
	case s.limiter.TokensAt(now) < 1:
		return false, nil
	}
	wanted, err := build()
	if err != nil {
		return false, err
	}
	if !isAsWanted(current, wanted) {
		s.limiter.AllowN(now, 1)
		if current, err = p.apply(ctx, wanted); current == nil {
			return false, err
		}
	}
	s.resourceVersion = current.ResourceVersion
	return true, nil
}

func isAsWanted(cached *object.Object, wanted *corev1.ConfigMap) bool {
	return cached != nil && labels.SelectorFromSet(wanted.Labels).Matches(cached.Labels) &&
		bytes.Equal(dataOf(cached).BinaryData[dataKey], wanted.BinaryData[dataKey])
}

// apply writes a ConfigMap, and returns it as the cache now shows it.
func (p *Publisher) apply(ctx context.Context, configMap *corev1.ConfigMap) (*object.Object, error) {
	body, err := json.Marshal(configMap)
	if err != nil {
		return nil, err
	}
	response, err := p.client.Do(ctx, kube.Request{
		Method: http.MethodPatch, Resource: kube.ConfigMaps(), Namespace: p.namespace, Name: configMap.Name,
		Query:       url.Values{"fieldManager": {fieldManager}, "force": {"true"}},
		ContentType: string(types.ApplyYAMLPatchType), Body: body,
	})
	if err != nil {
		return nil, err
	}
	return p.informers.RecordWrite(kube.ConfigMaps().Kind, response, object.Projection{}), nil
}

// deleteExcept deletes the instance's status ConfigMaps, apart from those with the wanted names.
func (p *Publisher) deleteExcept(ctx context.Context, wanted map[string]bool) (err error) {
	p.watch.Each(func(o *object.Object) {
		if err != nil || wanted[o.Name] || !isOwnName(p.instance, o.Name) || !o.Deleting.IsZero() {
			return
		}
		if err = deleteConfigMap(ctx, p.client, p.namespace, o.Name); err == nil && len(o.Finalizers) == 0 {
			p.informers.RecordDelete(o)
		}
		delete(p.slots, o.Name)
	})
	return err
}

// dataOf returns a cached ConfigMap, which may be nil, as its API type.
func dataOf(cached *object.Object) *corev1.ConfigMap {
	var configMap corev1.ConfigMap
	if cached != nil {
		_ = json.Unmarshal(cached.Body, &configMap) // Without data, the ConfigMap counts as damaged.
	}
	return &configMap
}
