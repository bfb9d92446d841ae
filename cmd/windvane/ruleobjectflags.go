package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"windvane.dev/windvane/engine"
	"windvane.dev/windvane/engine/ruleobject"
	"windvane.dev/windvane/rules"
)

// ruleObjectFlags holds the flags of run that are about Rule objects and tenants.
type ruleObjectFlags struct {
	config   *engine.Config
	selector string
	maxRules int
}

func addRuleObjectFlags(cmd *cobra.Command, config *engine.Config) *ruleObjectFlags {
	f := &ruleObjectFlags{config: config}
	flags := cmd.Flags()
	flags.BoolVar(&config.RuleObjects, "rule-objects", false, "read the Rule and Library objects in the namespace of -n")
	flags.StringVar(&f.selector, "tenants", "",
		"also serve those in namespaces that match this label `selector`, as tenant rules")
	flags.StringSliceVar(&config.TenantHosts, "tenant-hosts", nil,
		"the `hosts` that tenant rules may call: name, name:port or *.suffix (default none)")
	flags.IntVar(&f.maxRules, "tenant-max-rules", ruleobject.DefaultMaxRules,
		"how many Rules one tenant may have, and how many Libraries")
	return f
}

// apply checks the flags, and completes the engine's configuration from them.
func (f *ruleObjectFlags) apply() error {
	for _, host := range f.config.TenantHosts {
		if problems := rules.HostProblems(host); problems != nil {
			return fmt.Errorf("--tenant-hosts: %q is not a host: %s", host, problems[0])
		}
	}
	if f.selector == "" {
		return nil
	}
	selector, err := labels.Parse(f.selector)
	switch {
	case err != nil:
		return fmt.Errorf("--tenants: %w", err)
	case selector.Empty():
		return errors.New("--tenants needs a label selector, such as windvane.dev/tenant=true")
	case !f.config.RuleObjects:
		return errors.New("--tenants needs --rule-objects")
	case f.maxRules < 1:
		return errors.New("--tenant-max-rules must be at least 1")
	}
	f.config.Tenants = &ruleobject.Tenants{Selector: selector, MaxRules: f.maxRules}
	return nil
}
