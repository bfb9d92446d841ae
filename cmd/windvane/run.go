package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync/atomic"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"windvane.dev/windvane/engine"
	"windvane.dev/windvane/engine/process/console"
	"windvane.dev/windvane/engine/process/cores"
	"windvane.dev/windvane/engine/process/memory"
	"windvane.dev/windvane/engine/process/metrics"
)

// runOptions holds the flags of run that are not part of engine.Config.
type runOptions struct {
	listen, logLevel, logFormat string
	pprof                       bool
}

func newRunCommand(c *connection) *cobra.Command {
	var config engine.Config
	var own runOptions
	cmd := &cobra.Command{
		Use:        "run (--rules PATH... | --configmaps | --rule-objects)",
		SuggestFor: []string{"apply", "start"},
		Short:      "Run rules against a cluster",
		Long: `Run watches what the rules name, and reconciles it as they declare. It reloads a rule
when its file, ConfigMap or object changes. A rule that does not load keeps its last good
revision.

The instance keeps its ledger and its Lease in the namespace of -n.`,
		Example: `  # On your own machine, against the current kubectl context.
  windvane run --rules rules/

  # In a cluster, with the rules of the ConfigMaps labelled windvane.dev/rules=prod.
  windvane run --configmaps --instance prod --listen :8080

  # With Rule objects: those of its own namespace, and those of teams in labelled namespaces.
  windvane run --rule-objects --tenants windvane.dev/tenant=true`,
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&config.Paths, "rules", nil, "a `path` to a file or folder of rules; more may follow")
	flags.BoolVar(&config.ConfigMaps, "configmaps", false,
		"read rules from the ConfigMaps labelled windvane.dev/rules=INSTANCE")
	objects := addRuleObjectFlags(cmd, &config)
	flags.BoolVar(&config.LeaderElect, "leader-elect", true, "act only while holding the instance's Lease")
	flags.IntVar(&config.MaxDeletes, "max-deletes", engine.DefaultMaxDeletes,
		"hold a rule whose new revision, or a changed input, would delete more objects than this")
	flags.IntVar(&config.Workers, "workers", 0,
		"how many passes run at once (default 16, and more while an API server is distant)")
	flags.StringVar(&own.listen, "listen", "", "the `address` for /healthz, /readyz and /metrics (default none)")
	flags.BoolVar(&own.pprof, "pprof", false, "also serve /debug/pprof/ at --listen")
	flags.StringVar(&own.logLevel, "log-level", "info", "debug, info, warn or error")
	flags.StringVar(&own.logFormat, "log-format", "auto", "text, json, or auto: text on a terminal")
	addNamespacesFlag(cmd, &config.Namespaces, "confine the instance to these `namespaces`")
	instance := addInstanceFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		shutDownGracefully(cmd)
		if err := cmp.Or(objects.apply(), checkRunUsage(config, own, args)); err != nil {
			return usageError{err}
		}
		config.Paths = append(config.Paths, args...)
		config.Namespace, config.Instance = c.namespace(), *instance
		if config.Log, err = console.NewLogger(cmd.ErrOrStderr(), own.logFormat, own.logLevel); err != nil {
			return usageError{err}
		}
		console.RouteKlog(config.Log)
		for _, path := range config.Paths {
			if _, err := os.Stat(path); err != nil {
				return fmt.Errorf("cannot read the rules: %w", err)
			}
		}
		if config.Client, err = c.connect(cmd.Context()); err != nil {
			return err
		}
		config.Client.OnWarning(func(text string) { config.Log.Warn("the API server warns: " + text) })
		return runEngine(cmd.Context(), config, own)
	}
	return cmd
}

func checkRunUsage(config engine.Config, own runOptions, args []string) error {
	switch {
	case config.Paths == nil && len(args) > 0:
		return fmt.Errorf("write --rules before %s", args[0])
	case config.Paths == nil && !config.ConfigMaps && !config.RuleObjects:
		return errors.New("say where the rules are, with --rules, --configmaps or --rule-objects")
	case config.Workers < 0 || config.MaxDeletes < 0:
		return errors.New("--workers and --max-deletes must be at least 0")
	case own.pprof && own.listen == "":
		return errors.New("--pprof needs --listen")
	}
	return nil
}

func runEngine(ctx context.Context, config engine.Config, own runOptions) error {
	var ready atomic.Bool
	config.Metrics = metrics.New()
	config.Ready = func() { ready.Store(true) }
	group, ctx := errgroup.WithContext(ctx)
	// Keep serving the probes during a shutdown, until the engine has finished its last write.
	serving, done := context.WithCancel(context.WithoutCancel(ctx))
	defer done()
	if own.listen != "" {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", own.listen)
		if err != nil {
			return err
		}
		group.Go(func() error { return config.Metrics.Serve(serving, listener, ready.Load, own.pprof) })
	}
	memory.FollowContainer()
	if config.Tenants != nil {
		memory.CollectSooner() // Most of the heap is then the rules and the watches of idle tenants.
	}
	go cores.Govern(serving)
	group.Go(func() error {
		defer done()
		return engine.Run(ctx, config)
	})
	return group.Wait()
}
