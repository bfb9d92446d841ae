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

// A step does something as a user would, and then shows what the engine made of it.
type step struct {
	title string
	do    func(context.Context) error
	sees  []sight
}

// A sight is a field of an object that comes to have a value.
type sight struct{ ref, path, value string }

func (d *demo) steps() []step {
	return []step{{
		"The webapp rule defines a kind", nil,
		[]sight{{"CustomResourceDefinition/webapps.example.com", "status.acceptedNames.kind", "WebApp"}},
	}, {
		"Create the namespace shop, for the team retail",
		d.apply(`{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {example.com/team: retail}}}`),
		[]sight{
			{"ResourceQuota/team", "spec.hard.pods", "20"},
			{"LimitRange/defaults", "spec.limits[0].default.memory", "512Mi"},
			{"NetworkPolicy/same-namespace", "spec.policyTypes[0]", "Ingress"},
		},
	}, {
		"Create the WebApp storefront, with 2 replicas",
		d.apply(`{apiVersion: example.com/v1, kind: WebApp, metadata: {name: storefront}, spec: {image: "nginx:1.29", replicas: 2}}`),
		[]sight{{"Deployment/storefront", "spec.replicas", "2"}, {"Service/storefront", "spec.ports[0].port", "80"}},
	}, {
		"Its Pods become available", d.rollOut,
		[]sight{{"WebApp/storefront", `status.conditions[?(@.type=="Ready")].status`, "True"}},
	}, {
		"Drift: scale the Deployment to 7 by hand, and delete the Service", d.drift,
		[]sight{{"Deployment/storefront", "spec.replicas", "2"}, {"Service/storefront", "spec.ports[0].port", "80"}},
	}, {
		"Reload: raise the quota to 50 Pods in namespace-bootstrap/rule.yaml", d.raiseQuota,
		[]sight{{"ResourceQuota/team", "spec.hard.pods", "50"}},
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
	for _, sight := range step.sees {
		if err := process.Await(ctx, func() error { return d.look(ctx, sight) }, d.engine); err != nil {
			return err
		}
	}
	time.Sleep(time.Second) // for the audience to read what the engine printed
	for _, sight := range step.sees {
		fmt.Printf("   %s has %s: %s\n", sight.ref, sight.path, sight.value)
	}
	return nil
}

func (d *demo) look(ctx context.Context, sight sight) error {
	object, err := d.client.Get(ctx, sight.ref)
	if err != nil {
		return err
	}
	if got := objects.Field(object, sight.path); got != sight.value {
		return fmt.Errorf("%s has %s: %q, want %q", sight.ref, sight.path, got, sight.value)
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
