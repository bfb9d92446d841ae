// Command operator is the hand-written operator that the engine is compared
// with: controller-runtime, typed caches without managedFields, 16 workers and
// no client-side rate limit. It writes only what differs from its caches.
//
//	operator [NAMESPACE]
package main

import (
	"context"
	"log"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"windvane.dev/windvane/test/bench/baseline/site"
)

func main() {
	if err := run(ctrl.SetupSignalHandler()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	ctrl.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	scheme.Scheme.AddKnownTypes(site.GroupVersion, &site.Widget{}, &site.WidgetList{})
	metav1.AddToGroupVersion(scheme.Scheme, site.GroupVersion)
	config, err := ctrl.GetConfig()
	if err != nil {
		return err
	}
	config.QPS = -1
	caches := cache.Options{DefaultTransform: cache.TransformStripManagedFields()}
	if len(os.Args) > 1 {
		caches.DefaultNamespaces = map[string]cache.Config{os.Args[1]: {}}
	}
	manager, err := ctrl.NewManager(config, ctrl.Options{Cache: caches, Metrics: metrics.Options{BindAddress: "0"}})
	if err != nil {
		return err
	}
	err = ctrl.NewControllerManagedBy(manager).
		For(&site.Widget{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Owns(&corev1.ConfigMap{}).Owns(&appsv1.Deployment{}).Owns(&corev1.Service{}).
		WithOptions(controller.Options{MaxConcurrentReconciles: 16}).
		Complete(reconcile.AsReconciler(manager.GetClient(), reconciler{manager.GetClient()}))
	if err != nil {
		return err
	}
	return manager.Start(ctx)
}

type reconciler struct{ client.Client }

func (r reconciler) Reconcile(ctx context.Context, widget *site.Widget) (ctrl.Result, error) {
	if err := ensure(ctx, r, &corev1.ConfigMap{ObjectMeta: widget.ChildMeta()}, widget.SetConfigMap); err != nil {
		return ctrl.Result{}, err
	}
	deployment := &appsv1.Deployment{ObjectMeta: widget.ChildMeta()}
	if err := ensure(ctx, r, deployment, widget.SetDeployment); err != nil {
		return ctrl.Result{}, err
	}
	if err := ensure(ctx, r, &corev1.Service{ObjectMeta: widget.ChildMeta()}, widget.SetService); err != nil {
		return ctrl.Result{}, err
	}
	status := widget.StatusWith(deployment)
	if widget.Status == status {
		return ctrl.Result{}, nil
	}
	widget.Status = status
	return ctrl.Result{}, r.Status().Update(ctx, widget)
}

func ensure[T client.Object](ctx context.Context, c client.Client, child T, set func(T)) error {
	_, err := ctrl.CreateOrUpdate(ctx, c, child, func() error {
		set(child)
		return nil
	})
	// AlreadyExists means that the cache is stale. The child's watch event will trigger another reconcile.
	return client.IgnoreAlreadyExists(err)
}
