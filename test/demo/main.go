// Command demo starts a control plane and an engine, shows two example rules at work, and stays up with `windvane ui`
// for experiments until it is interrupted.
package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"syscall"
	"time"

	"windvane.dev/windvane/test/build"
	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/objects"
	"windvane.dev/windvane/test/process"
)

// instance is not the default name, so that a plain `windvane run` on the demo's cluster does not stand by for its
// Lease.
const instance = "demo"

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx)
	interrupted := ctx.Err() != nil
	stop()
	if !interrupted {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
	fmt.Println("\nThe control plane is stopped, and its files are removed.")
}

// demo is a running engine and its cluster.
type demo struct {
	binary, rules, kubeconfig string
	client                    *objects.Client
	engine                    *process.Process
}

// run returns when ctx ends, or with the reason why it cannot go on.
func run(ctx context.Context) error {
	dir, remove, err := process.TempDir("windvane-demo-")
	if err != nil {
		return err
	}
	defer remove()
	d := &demo{rules: filepath.Join(dir, "rules")}

	fmt.Println("Building windvane.")
	if d.binary, err = build.Windvane(ctx, dir); err != nil {
		return err
	}
	fmt.Println("Starting etcd, kube-apiserver and kube-controller-manager on 127.0.0.1.")
	cluster, err := controlplane.Start(ctx, controlplane.Options{})
	if err != nil {
		return err
	}
	defer cluster.Stop()
	d.kubeconfig = cluster.Admin.Kubeconfig
	if d.client, err = objects.NewClient(cluster.Admin.Config, "shop"); err != nil {
		return err
	}
	if err := d.startEngine(); err != nil {
		return err
	}
	defer func() { _ = d.engine.Stop(10 * time.Second) }() // it prints its own errors
	if err := d.tour(ctx); err != nil {
		return err
	}
	page, address, err := d.startUI(ctx, filepath.Join(dir, "ui.log"))
	if err != nil {
		return err
	}
	defer page.Kill()
	return d.stayUp(ctx, address)
}

// startEngine runs copies of the examples, so that edits leave the checkout clean.
func (d *demo) startEngine() error {
	root, err := build.Root()
	if err != nil {
		return err
	}
	for _, name := range []string{"webapp", "namespace-bootstrap"} {
		if err := os.CopyFS(filepath.Join(d.rules, name), os.DirFS(filepath.Join(root, "examples", name))); err != nil {
			return err
		}
	}
	heading("windvane run --instance " + instance + " --rules " + d.rules)
	cmd := exec.Command(d.binary, "run", "--instance", instance, "--rules", d.rules, "--kubeconfig", d.kubeconfig,
		"-n", "default", "--log-format", "text")
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	d.engine, err = process.Start(cmd)
	return err
}

// startUI runs `windvane ui`, and returns it with the address that it has printed.
func (d *demo) startUI(ctx context.Context, log string) (page *process.Process, address string, err error) {
	cmd := exec.Command(d.binary, "ui", "--port", "0", "--kubeconfig", d.kubeconfig, "--instance", instance,
		"-n", "default")
	if page, err = process.StartLogged(cmd, log); err != nil {
		return nil, "", err
	}
	err = process.Await(ctx, func() error {
		output := process.Tail(log, 10)
		if address = regexp.MustCompile(`http://127\S+`).FindString(output); address == "" {
			return fmt.Errorf("windvane ui has printed no address: %s", output)
		}
		return nil
	}, page)
	if err != nil {
		page.Kill()
	}
	return page, address, err
}

func (d *demo) stayUp(ctx context.Context, address string) error {
	heading("Your turn")
	fmt.Printf(`See the rules and their objects in a browser:

  %s

Edit the rules in %s, and watch here. In another terminal:

  export KUBECONFIG=%s
  kubectl -n shop get webapp,deployment,service,resourcequota
  kubectl -n shop edit webapp storefront
  %[4]s status
  %[4]s tree webapp/storefront -n shop

There is no kubelet, so the demo itself reports Deployments as available.
Press Ctrl-C to stop and clean up.

`, address, d.rules, d.kubeconfig, d.binary)
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-d.engine.Done():
			return fmt.Errorf("the engine ended with status %d", d.engine.ExitCode())
		case <-time.After(time.Second):
			if err := d.rollOut(ctx); err != nil && ctx.Err() == nil {
				fmt.Fprintln(os.Stderr, "demo:", err)
			}
		}
	}
}

// rollOut stands in for the Deployment controller and the kubelets.
func (d *demo) rollOut(ctx context.Context) error {
	deployments, err := d.client.List(ctx, "Deployment/*", "")
	if err != nil {
		return err
	}
	for _, deployment := range deployments {
		if objects.Field(deployment, "status.observedGeneration") == objects.Field(deployment, "metadata.generation") {
			continue
		}
		if err := d.client.RollOut(ctx, "Deployment/"+deployment.GetNamespace()+"/"+deployment.GetName()); err != nil {
			return err
		}
	}
	return nil
}

func heading(text string) { fmt.Printf("\n== %s\n", text) }
