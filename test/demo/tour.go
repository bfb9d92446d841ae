package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"windvane.dev/windvane/test/objects"
	"windvane.dev/windvane/test/process"
)

// A step makes a change as a user would, and then shows how the engine responded.
type step struct {
	title   string
	do      func(context.Context) error
	expects []expectation
}

// An expectation is a value that a field of an object should eventually have.
type expectation struct{ ref, path, value string }

func (d *demo) steps() []step {
	return []step{{
		"The webapp rule defines a kind", nil,
		[]expectation{{"CustomResourceDefinition/webapps.example.com", "status.acceptedNames.kind", "WebApp"}},
	}, {
		"Create the namespace shop, for the team retail",
		d.apply(`{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {example.com/team: retail}}}`),
		[]expectation{
			{"ResourceQuota/team", "spec.hard.pods", "20"},
			{"LimitRange/defaults", "spec.limits[0].default.memory", "512Mi"},
			{"NetworkPolicy/same-namespace", "spec.policyTypes[0]", "Ingress"},
		},
	}, {
		"Create the WebApp storefront, with 2 replicas",
		d.apply(`
apiVersion: example.com/v1
kind: WebApp
metadata: {name: storefront}
spec: {image: "nginx:1.29", replicas: 2}`),
		[]expectation{
			{"Deployment/storefront", "spec.replicas", "2"},
			{"Service/storefront", "spec.ports[0].port", "80"},
		},
	}, {
		"Its Pods become available", d.rollOut,
		[]expectation{{"WebApp/storefront", `status.conditions[?(@.type=="Ready")].status`, "True"}},
	}, {
		"Drift: scale the Deployment to 7 by hand, and delete the Service", d.drift,
		[]expectation{
			{"Deployment/storefront", "spec.replicas", "2"},
			{"Service/storefront", "spec.ports[0].port", "80"},
		},
	}, {
		"Reload: raise the quota to 50 Pods in namespace-bootstrap/rule.yaml", d.raiseQuota,
		[]expectation{{"ResourceQuota/team", "spec.hard.pods", "50"}},
	}}
}

func (d *demo) tour(ctx context.Context) error {
	for _, step := range d.steps() {
		heading(step.title)
		if err := d.show(ctx, step); err != nil {
			return fmt.Errorf("%s: %w", step.title, err)
		}
	}
	return nil
}

func (d *demo) show(ctx context.Context, step step) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	if step.do != nil {
		if err := step.do(ctx); err != nil {
			return err
		}
	}
	for _, expectation := range step.expects {
		if err := process.Await(ctx, func() error { return d.check(ctx, expectation) }, d.engine); err != nil {
			return err
		}
	}
	// Give the audience time to read what the engine printed.
	time.Sleep(time.Second)
	for _, expectation := range step.expects {
		fmt.Printf("   %s has %s: %s\n", expectation.ref, expectation.path, expectation.value)
	}
	return nil
}

func (d *demo) check(ctx context.Context, expectation expectation) error {
	object, err := d.client.Get(ctx, expectation.ref)
	if err != nil {
		return err
	}
	if got := objects.Field(object, expectation.path); got != expectation.value {
		return fmt.Errorf("%s has %s: %q, want %q", expectation.ref, expectation.path, got, expectation.value)
	}
	return nil
}

func (d *demo) apply(manifest string) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := d.client.Apply(ctx, manifest)
		return err
	}
}

func (d *demo) drift(ctx context.Context) error {
	if _, err := d.client.Patch(ctx, "Deployment/storefront", "spec: {replicas: 7}"); err != nil {
		return err
	}
	return d.client.Delete(ctx, "Service/storefront", metav1.DeletePropagationBackground)
}

func (d *demo) raiseQuota(context.Context) error {
	path := filepath.Join(d.rules, "namespace-bootstrap", "rule.yaml")
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, bytes.Replace(text, []byte(`pods: "20"`), []byte(`pods: "50"`), 1), 0o600)
}
