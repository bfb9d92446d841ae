package ruleobject

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/clusters"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/process/wakeup"
	"windvane.dev/windvane/engine/source"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/fields"
)

// These are the origins of the objects in the engine's namespace, and of those of tenants.
const (
	Origin       = "objects"
	TenantOrigin = "tenants"
)

// DefaultMaxRules is the default of --tenant-max-rules.
const DefaultMaxRules = 20

// maxRefused is how many of a tenant's objects beyond its limit are told so in their status. It keeps one tenant from
// delaying the status of the others.
const maxRefused = 20

// readInterval is the least time between two reads of all objects. Each write of a status causes one, so at a start
// with many rules they would otherwise take most of the CPU.
const readInterval = 40 * time.Millisecond

// maxTenantJSON is the size from which a tenant's object is refused without being parsed. It leaves room for the
// punctuation that rules.MaxTenantSize does not count.
const maxTenantJSON = 2 * rules.MaxTenantSize

// Tenants says whose objects an instance serves outside its own namespace.
type Tenants struct {
	// Selector selects their namespaces.
	Selector labels.Selector
	// MaxRules is how many Rules one namespace may have, and also how many Libraries.
	MaxRules int
}

// Source is a source.Source of Rule and Library objects. Each object is a file named KIND/NAMESPACE/NAME.
type Source struct {
	// Statuses writes the status of the source's objects.
	Statuses *StatusWriter

	pool   *clusters.Pool
	log    *slog.Logger
	origin string
	// tenants is nil for the source of the engine's own namespace.
	tenants *Tenants

	// Only the goroutine of Watch uses the remaining fields.

	watches []*cache.Subscription
	// namespaces watches the namespaces of tenants.
	namespaces *cache.Subscription
	known      map[object.Ref]*knownObject
}

// knownObject is what has been decoded of one version of an object.
type knownObject struct {
	manifest
	ref   object.Ref
	watch *cache.Subscription
	// file is zero until the object is served. It has no Data if the object is too large.
	file rules.File
	// declined is the last reason not to serve the object that was logged.
	declined string
}

// NewSource returns the source of the tenants' objects or, if tenants is nil, of those in the engine's namespace.
func NewSource(pool *clusters.Pool, tenants *Tenants) *Source {
	s := &Source{Statuses: newStatusWriter(pool), pool: pool, log: pool.Log, origin: Origin, tenants: tenants}
	if tenants != nil {
		s.origin = TenantOrigin
	}
	return s
}

// Origin returns the origin of the source's snapshots.
func (s *Source) Origin() string { return s.origin }

// Watch implements source.Source.
func (s *Source) Watch(ctx context.Context, deliver func(source.Snapshot)) error {
	changed := wakeup.New()
	defer s.subscribe(changed)()
	var delivered source.Snapshot
	for {
		paused := time.After(readInterval)
		snapshot, err := s.read(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			snapshot = source.Snapshot{Origin: s.origin, Err: explain(err)}
		}
		// An outage of the API server changes no rule. To report it would write the status of each one twice.
		isOutage := err != nil && delivered.Origin != "" && !isLasting(err)
		if !isOutage && !snapshot.Equal(delivered) {
			delivered = snapshot
			deliver(snapshot)
		}
		var retry <-chan time.Time
		if err != nil {
			retry = time.After(retryInterval)
		}
		select {
		case <-retry:
		case <-changed:
		case <-ctx.Done():
		}
		<-paused
	}
}

func isLasting(err error) bool {
	return errors.As(err, new(*kube.DeniedError)) || errors.As(err, new(*kube.NotServedError))
}

func explain(err error) error {
	if errors.As(err, new(*kube.NotServedError)) {
		return fmt.Errorf("%w; install the CRDs: windvane schema -o crds | kubectl apply -f -", err)
	}
	return fmt.Errorf("cannot read the Rule and Library objects: %w", err)
}

func (s *Source) subscribe(changed wakeup.Signal) (unsubscribe func()) {
	informers := s.pool.Cache()
	handler := cache.Handler{Changed: func(cache.Event) { changed.Notify() }, Failed: func(error) { changed.Notify() }}
	request := cache.Request{
		Namespaces: []string{s.pool.Namespace}, Projection: object.Projection{Fields: fields.All()}, Evictable: true,
	}
	if s.tenants != nil {
		request.Namespaces = s.pool.Namespaces
		namespaces := object.Resource{Kind: corev1.SchemeGroupVersion.WithKind("Namespace"), Plural: "namespaces"}
		s.namespaces = informers.Subscribe(
			cache.Request{Resource: namespaces, LabelSelector: s.tenants.Selector.String()}, handler)
		s.watches = append(s.watches, s.namespaces)
	}
	for _, request.Resource = range resources() {
		s.watches = append(s.watches, informers.Subscribe(request, handler))
	}
	informers.Start()
	return func() {
		for _, watch := range s.watches {
			watch.Close()
		}
	}
}

// read returns the objects that the instance serves, and tells the status writer what there is.
func (s *Source) read(ctx context.Context) (source.Snapshot, error) {
	all, tenants, err := s.list(ctx)
	if err != nil {
		return source.Snapshot{}, err
	}
	snapshot := source.Snapshot{
		Origin: s.origin, Unreadable: map[string]string{}, Objects: make(map[string]source.Holder, len(all)),
		Files: make([]rules.File, 0, len(all)),
	}
	seen := make([]observed, 0, len(all))
	counts := map[string]int{}
	for _, o := range all {
		reason := o.declines(s.pool.Namespace, s.pool.Instance)
		if s.tenants != nil && !tenants.Has(o.Namespace) {
			reason = "the labels of its namespace do not match the instance's --tenants"
		} else {
			s.logDeclined(o, reason)
		}
		if reason != "" {
			if o.Status.Instance == instanceID(s.pool.Namespace, s.pool.Instance) {
				seen = append(seen, o.refused(ledger.Removed, reason))
			}
			continue
		}
		counts[o.Kind+"/"+o.Namespace]++
		if excess := s.excess(counts[o.Kind+"/"+o.Namespace]); excess <= 0 {
			seen = append(seen, observed{ref: o.ref, manifest: &o.manifest})
			if err := s.add(ctx, &snapshot, o); err != nil {
				return source.Snapshot{}, err
			}
		} else if excess <= maxRefused {
			seen = append(seen, o.refused(ledger.Invalid, fmt.Sprintf(
				"a tenant may have %d objects of kind %s, and namespace %s has that many older ones",
				s.tenants.MaxRules, o.Kind, o.Namespace)))
		}
	}
	s.Statuses.observe(seen)
	return snapshot, nil
}

// excess returns by how much a number of objects of one kind is over the limit for one namespace.
func (s *Source) excess(count int) int {
	if s.tenants == nil {
		return 0
	}
	return count - s.tenants.MaxRules
}

func (o *knownObject) refused(state, reason string) observed {
	refusal := &Status{ObservedGeneration: o.Generation, State: state, Message: reason}
	return observed{ref: o.ref, manifest: &o.manifest, refusal: refusal}
}

// logDeclined warns once of an object that names no instance, and that another instance has taken.
func (s *Source) logDeclined(o *knownObject, reason string) {
	unlabelled := o.Labels.Instance == nil && o.Deleting == nil
	if reason != "" && reason != o.declined && unlabelled {
		s.log.Warn(o.ref.String() + " is left alone, as " + reason)
	}
	o.declined = reason
}

// list returns the objects, oldest first, and the namespaces of tenants. It decodes only what has changed.
func (s *Source) list(ctx context.Context) (all []*knownObject, tenants sets.Set[string], _ error) {
	known, tenants := make(map[object.Ref]*knownObject, len(s.known)), sets.New[string]()
	for _, watch := range s.watches {
		if err := watch.Wait(ctx); err != nil {
			return nil, nil, err
		}
		var err error
		watch.Each(func(o *object.Object) {
			switch {
			case watch == s.namespaces:
				tenants.Insert(o.Name)
			// The engine's own namespace is never a tenant's, whatever its labels.
			case err == nil && (s.tenants == nil || o.Namespace != s.pool.Namespace):
				var decoded *knownObject
				if decoded, err = s.decode(ctx, watch, o); decoded != nil {
					known[o.Ref] = decoded
					all = append(all, decoded)
				}
			}
		})
		if err := cmp.Or(err, watch.Err()); err != nil {
			return nil, nil, err
		}
	}
	s.known = known
	slices.SortFunc(all, func(a, b *knownObject) int {
		return cmp.Or(a.Created.Compare(b.Created), a.ref.Compare(b.ref))
	})
	return all, tenants, nil
}

// decode returns nil if the object has just been deleted.
func (s *Source) decode(ctx context.Context, watch *cache.Subscription, o *object.Object) (*knownObject, error) {
	last := s.known[o.Ref]
	if last != nil && last.ResourceVersion == o.ResourceVersion {
		return last, nil
	}
	o, err := watch.Get(ctx, o.Namespace, o.Name)
	if o == nil {
		return nil, err
	}
	decoded := &knownObject{ref: o.Ref, watch: watch}
	if decoded.manifest, err = decodeManifest(o.Body); err != nil {
		return nil, fmt.Errorf("%s: %w", o.Ref, err)
	}
	decoded.ResourceVersion = o.ResourceVersion
	if last != nil {
		decoded.declined = last.declined
		if decoded.hasTextOf(&last.manifest) {
			decoded.file = last.file
		}
	}
	return decoded, nil
}

// add adds an object that is served to a snapshot.
func (s *Source) add(ctx context.Context, snapshot *source.Snapshot, o *knownObject) error {
	if o.file.Name == "" {
		whole, err := o.watch.Get(ctx, o.Namespace, o.Name)
		if whole == nil {
			return err
		}
		file, err := o.manifest.file(whole.Body)
		if err != nil {
			return fmt.Errorf("%s: %w", o.ref, err)
		}
		// Compiling takes time that other tenants wait for, so the size is checked first.
		if s.tenants != nil && len(file.Data) > maxTenantJSON {
			file.Data = nil
		}
		o.file = file
	}
	snapshot.Objects[o.file.Name] = source.Holder{Ref: o.ref, UID: o.UID, Generation: o.Generation}
	if o.file.Data == nil {
		snapshot.Unreadable[o.file.Name] = fmt.Sprintf("it is over a tenant's limit of %d KiB", rules.MaxTenantSize>>10)
	} else {
		snapshot.Files = append(snapshot.Files, o.file)
	}
	return nil
}
