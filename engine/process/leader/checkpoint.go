package leader

import (
	"context"
	"fmt"
	"maps"
	"strings"

	coordination "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"windvane.dev/windvane/engine/kube"
)

// checkpointAnnotation holds a checkpoint on the Lease, as "v1 UID TRANSITIONS TEXT".
const checkpointAnnotation = "windvane.dev/checkpoint"

// Checkpoint is text that each leader leaves for the next. It is written with the renewals of the Lease, so it costs no
// request, and a replica that has lost the Lease cannot overwrite it.
type Checkpoint interface {
	// Load receives what the last leader has left, which may be empty, before the term begins.
	Load(text string)
	// Text returns what to store, and a function to call once that has succeeded. It must not block.
	Text() (text string, stored func())
}

// checkpointOf returns the checkpoint on a Lease. It is void if the Lease is a copy, as after a restore into another
// cluster, or if the last leader was of a version that runs hooks without moving it.
func checkpointOf(lease coordination.Lease) string {
	value := lease.Annotations[checkpointAnnotation]
	if text, found := strings.CutPrefix(value, checkpointPrefix(lease)); found {
		return text
	}
	// The write that creates a Lease cannot know its UID.
	lease.UID = ""
	if text, found := strings.CutPrefix(value, checkpointPrefix(lease)); found {
		return text
	}
	return ""
}

func checkpointPrefix(lease coordination.Lease) string {
	uid := string(lease.UID)
	if uid == "" {
		uid = "-"
	}
	return fmt.Sprintf("v1 %s %d ", uid, ptr.Deref(lease.Spec.LeaseTransitions, 0))
}

// setCheckpoint puts a checkpoint on a Lease whose spec is final. Empty text removes it.
func setCheckpoint(lease *coordination.Lease, text string) {
	lease.Annotations = maps.Clone(lease.Annotations)
	delete(lease.Annotations, checkpointAnnotation)
	if text != "" {
		metav1.SetMetaDataAnnotation(&lease.ObjectMeta, checkpointAnnotation, checkpointPrefix(*lease)+text)
	}
}

// Unelected reads and writes the checkpoint of an engine that runs without leader election. It never holds the Lease.
// Only one goroutine may use it at a time.
type Unelected struct {
	Client              *kube.Client
	Namespace, Instance string

	// lease is the Lease as it was last read or written, or nil if it must be read.
	lease *coordination.Lease
}

// Read returns the checkpoint, which is empty if there is none.
func (u *Unelected) Read(ctx context.Context) (string, error) {
	lease, err := getLease(ctx, leasesIn(u.Client, u.Namespace), LeaseName(u.Instance))
	if apierrors.IsNotFound(err) {
		lease = newLease(u.Namespace, u.Instance)
	} else if err != nil {
		return "", err
	}
	u.lease = &lease
	return checkpointOf(lease), nil
}

// Write stores a checkpoint, and leaves the spec of the Lease as it is.
func (u *Unelected) Write(ctx context.Context, text string) error {
	if u.lease == nil {
		if _, err := u.Read(ctx); err != nil {
			return err
		}
	}
	next := *u.lease
	u.lease = nil
	next.ManagedFields = nil
	setCheckpoint(&next, text)
	saved, err := kube.Save(ctx, leasesIn(u.Client, u.Namespace), &next)
	if err == nil {
		u.lease = &saved
	}
	return err
}
