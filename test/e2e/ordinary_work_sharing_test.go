package e2e

import (
	"fmt"

	"windvane.dev/windvane/test/objects"
)

// The rule is limited to the namespaces with the label deny, because the other examples make namespaces too.
func defaultDenyWork(f *fleet) {
	const labelled = `metadata: {labels: {deny: "true"}}`
	f.create(fleetSize/2, "Namespace/deny-$I", labelled)
	f.await(fleetSize/2, "NetworkPolicy/*", ours, "")
	f.remove(fleetSize/2, "NetworkPolicy/deny-$I/default-deny")
	f.whileDown(func() { f.create(fleetSize/4, "Namespace/later-$I", labelled) })
	f.await(fleetSize/4, "NetworkPolicy/*", ours, "")
	f.removeNamespaces(fleetSize/2, "deny-$I")
	f.await(fleetSize/4, "NetworkPolicy/*", ours, "")
}

func backupPolicyWork(f *fleet) {
	const namespaces, daily = fleetSize / 4, `metadata: {labels: {example.com/backup: daily}}` + podTemplate
	f.create(namespaces, "Namespace/backup-$I", "")
	f.create(namespaces, "Deployment/backup-$I/first", daily)
	f.await(namespaces, "BackupPolicy/*", ours, "")
	f.create(namespaces, "StatefulSet/backup-$I/second", daily)
	f.whileDown(func() { f.remove(namespaces, "Deployment/backup-$I/first") })
	f.await(namespaces, "BackupPolicy/*", ours, "")
	f.remove(namespaces, "StatefulSet/backup-$I/second")
	f.await(0, "BackupPolicy/*", ours, "")
}

func subnetPoolWork(f *fleet) {
	const claims = fleetSize / 5
	f.Put("SubnetPool/main", `spec: {cidr: 10.42.0.0/16}`)
	f.create(claims, "SubnetClaim/a-$I", `spec: {pool: main}`)
	f.restart()
	f.remove(claims/2, "SubnetClaim/a-$I")
	f.create(claims/2, "SubnetClaim/b-$I", `spec: {pool: main}`)
	subnets := map[string]bool{}
	for _, claim := range f.await(claims, "SubnetClaim", "", `status: {conditions: [{reason: Reconciled}]}`) {
		subnets[objects.Field(claim, "status.subnet")] = true
	}
	if len(subnets) != claims {
		f.t.Errorf("%d claims have %d subnets", claims, len(subnets))
	}
}

func fleetBundleWork(f *fleet) {
	const bundles, edge = fleetSize / 5, `metadata: {labels: {tier: edge}}`
	f.NewNamespace("spoke")
	f.Put("Secret/$NS-engine/spoke", fmt.Sprintf("stringData: {kubeconfig: %q}", f.ReadFile(f.User.Kubeconfig)))
	f.Put("EdgeCluster/spoke", edge)
	f.Put("EdgeCluster/down", edge)
	f.create(bundles, "Bundle/a-$I", `spec: {clusters: tier=edge, namespace: $NS-spoke, image: "a:1"}`)
	f.await(bundles, "Deployment/$NS-spoke", "", "")
	f.restart()
	f.patch(bundles, "Bundle/a-$I", `spec: {settings: {a: b}}`)
	f.await(bundles, "ConfigMap/$NS-spoke", ours, `data: {a: b}`)
	f.remove(bundles, "Bundle/a-$I")
	f.await(0, "Deployment/$NS-spoke", "", "")
}
