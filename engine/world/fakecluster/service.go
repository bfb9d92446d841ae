package fakecluster

import (
	"cmp"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// Addresses and node ports are given out in order, from the start of kubeadm's default ranges.
const (
	serviceNetwork = "10.96.0.0"
	firstNodePort  = 30000
)

var serviceKind = corev1.SchemeGroupVersion.WithKind("Service")

// serviceAllocator gives Services their cluster IPs and node ports. It never gives one out twice.
type serviceAllocator struct {
	lastIP    netip.Addr
	nodePorts int32
}

// allocate fills in what the next state of a Service leaves empty, and keeps what it had before. Like the API server,
// it runs after the field manager, so nobody owns these fields. old is nil for a creation.
func (a *serviceAllocator) allocate(old *record, next *unstructured.Unstructured) (err error) {
	var before, service corev1.Service
	if old != nil {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(old.value, &before); err != nil {
			return err
		}
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(next.Object, &service); err != nil {
		return err
	}
	a.setClusterIP(&before.Spec, &service.Spec)
	a.setNodePorts(&before.Spec, &service.Spec)
	next.Object["spec"], err = runtime.DefaultUnstructuredConverter.ToUnstructured(&service.Spec)
	return err
}

func (a *serviceAllocator) setClusterIP(before, spec *corev1.ServiceSpec) {
	if spec.Type == corev1.ServiceTypeExternalName {
		spec.ClusterIP, spec.ClusterIPs = "", nil
		return
	}
	spec.ClusterIP = cmp.Or(spec.ClusterIP, before.ClusterIP)
	if spec.ClusterIP == "" {
		a.lastIP = cmp.Or(a.lastIP, netip.MustParseAddr(serviceNetwork)).Next()
		spec.ClusterIP = a.lastIP.String()
	}
	if len(spec.ClusterIPs) == 0 {
		spec.ClusterIPs = []string{spec.ClusterIP}
	}
}

func (a *serviceAllocator) setNodePorts(before, spec *corev1.ServiceSpec) {
	isExposed := spec.Type == corev1.ServiceTypeNodePort || spec.Type == corev1.ServiceTypeLoadBalancer
	allocates := spec.AllocateLoadBalancerNodePorts == nil || *spec.AllocateLoadBalancerNodePorts
	for i := range spec.Ports {
		port := &spec.Ports[i]
		earlier := slices.IndexFunc(before.Ports, func(p corev1.ServicePort) bool { return p.Name == port.Name })
		switch {
		case !isExposed:
			port.NodePort = 0
		case port.NodePort != 0 || !allocates:
		case earlier >= 0 && before.Ports[earlier].NodePort != 0:
			port.NodePort = before.Ports[earlier].NodePort
		default:
			port.NodePort = firstNodePort + a.nodePorts
			a.nodePorts++
		}
	}
}
