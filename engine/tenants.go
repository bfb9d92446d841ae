package engine

import (
	"sync"

	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/rules"
)

// tenantParallel is how many writes of one pass of a tenant rule may be in flight.
const tenantParallel = 4

// tenantConfigs holds the Config of each tenant's supervisors. The zero value is ready for concurrent use.
type tenantConfigs struct {
	mu          sync.Mutex
	byNamespace map[string]*Config
}

// configFor returns the engine's Config, or for a tenant rule one with the tenant's limits. The passes of a tenant
// share memory only with each other, so they cannot crowd out another's.
func (t *tenantConfigs) configFor(id rules.ID, engine *Config) *Config {
	namespace := id.Tenant()
	if namespace == "" {
		return engine
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byNamespace == nil {
		t.byNamespace = map[string]*Config{}
	}
	if t.byNamespace[namespace] == nil {
		config := *engine
		config.Memory, config.Workers = pass.NewTenantMemoryPool(), min(engine.Workers, tenantParallel)
		t.byNamespace[namespace] = &config
	}
	return t.byNamespace[namespace]
}
