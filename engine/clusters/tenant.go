package clusters

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
)

// tenantCacheBytes is how much memory the watches of one tenant may use.
const tenantCacheBytes = 64 << 20

var errTenantRemote = errors.New("a tenant rule cannot reach another cluster")

// tenant is the namespace of a tenant rule, and the user that the rule impersonates.
type tenant struct{ namespace, user string }

// For returns the pool through which a rule must work. For a rule of the platform, that is p itself.
//
// This is where a tenant rule is confined. Its pool has only the tenant's namespace as its Namespaces, reaches no
// remote cluster, and sends HTTP requests only to TenantHosts. Its impersonating connections send no request outside
// that namespace, and share no cache with any other tenant or with the platform.
func (p *Pool) For(rule *rules.Rule) *Pool {
	namespace := rule.Tenant()
	if namespace == "" {
		return p
	}
	confined := &Pool{Config: p.Config, shared: p.shared, tenant: &tenant{namespace: namespace, user: User(rule)}}
	confined.Namespaces = p.Restrict([]string{namespace})
	confined.Send = func(ctx context.Context, request world.Request) (world.Response, error) {
		request.Tenant = namespace
		return p.sendForTenant(ctx, request)
	}
	return confined
}

// Tenant returns the namespace to which the pool is confined, or "".
func (p *Pool) Tenant() string {
	if p.tenant == nil {
		return ""
	}
	return p.tenant.namespace
}

// Recorder returns the connection through which a rule's finalizers, receipts and Events are written. That is the
// engine's own, except for a tenant rule, which may do only what its account may.
func (p *Pool) Recorder() (*Connection, error) {
	if p.tenant == nil {
		return p.local, nil
	}
	return p.Connect(p.ctx, "", p.tenant.user)
}

// quotaLocked returns the quota of the pool's tenant, or nil. The caller holds p.mu.
func (p *Pool) quotaLocked() *cache.Quota {
	if p.tenant != nil && p.quotas[p.Tenant()] == nil {
		p.quotas[p.Tenant()] = &cache.Quota{Limit: tenantCacheBytes}
	}
	return p.quotas[p.Tenant()]
}

func (p *Pool) sendForTenant(ctx context.Context, request world.Request) (world.Response, error) {
	if err := p.checkTenantHost(request.URL); err != nil {
		return world.Response{}, apierrors.NewBadRequest(err.Error())
	}
	if request.Header.Get("Host") != "" {
		// A proxy or an ingress at an allowed address would pass the request on to that other host.
		return world.Response{}, apierrors.NewBadRequest("a tenant rule cannot set the header Host")
	}
	// The platform has not chosen this name, which a wildcard may cover, so its address is checked too.
	request.ComputedHost = true
	if request.OAuth2 != nil {
		grant := *request.OAuth2
		if err := p.checkTenantHost(grant.TokenURL); err != nil {
			return world.Response{}, apierrors.NewBadRequest("tokenURL: " + err.Error())
		}
		grant.ComputedHost = true
		request.OAuth2 = &grant
	}
	return p.Send(ctx, request)
}

func (p *Pool) checkTenantHost(address string) error {
	parsed, err := url.Parse(address)
	switch {
	case err != nil:
		return errors.New("the url is not valid") // The parser's error would quote a path that may hold a token.
	case !world.HostAllowed(parsed, p.TenantHosts):
		return fmt.Errorf("the host %s is not in the instance's --tenant-hosts", parsed.Host)
	}
	return nil
}

// CheckTenantRule returns what the instance's own settings and permissions have against a tenant rule.
func (p *Pool) CheckTenantRule(ctx context.Context, rule *rules.Rule) (errs []*rules.Error) {
	for _, action := range rule.AllActions() {
		if action.HTTP == nil {
			continue
		}
		for _, address := range action.HTTP.LiteralURLs() {
			if err := p.checkTenantHost(address); err != nil {
				errs = append(errs, rule.ErrorAt(action.Path, false, -1, err.Error()))
			}
		}
	}
	if err := p.checkCanRelease(ctx, rule); err != nil {
		errs = append(errs, rule.ErrorAt([]string{"finalizer"}, false, -1, err.Error()))
	}
	return errs
}

// checkCanRelease returns an error unless the engine itself could take a rule's finalizer off. Deleting a namespace
// deletes its accounts and roles first, and the finalizer would then block the deletion for ever.
func (p *Pool) checkCanRelease(ctx context.Context, rule *rules.Rule) error {
	if rule.Finalizer == nil {
		return nil
	}
	for _, source := range rule.Watch {
		resource, err := p.Client.Resource(ctx, source.Kind)
		if err != nil {
			return err
		}
		for _, verb := range []string{"get", "list", "patch"} {
			needed := kube.Permission{
				Verb: verb, Group: source.Kind.Group, Resource: resource.Plural, Namespace: rule.Tenant(),
			}
			if allowed, err := p.Client.Allowed(ctx, needed); err != nil {
				return err
			} else if !allowed {
				return fmt.Errorf("the engine cannot %s, and so could not take this finalizer off when the namespace "+
					"is deleted; ask for that permission, or remove finalizer", needed)
			}
		}
	}
	return nil
}
