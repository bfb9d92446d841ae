package source

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/process/wakeup"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/fields"
)

// ConfigMaps is the Origin of every snapshot of LabeledConfigMaps.
const ConfigMaps = "configmaps"

// LabeledConfigMaps is a Source that reads the ConfigMaps in a namespace that have the label
// windvane.dev/rules=INSTANCE. Each of their keys is a file named configmap/NAME/KEY.
type LabeledConfigMaps struct {
	Cache               *cache.Cache
	Namespace, Instance string
}

// Watch implements Source. It delivers the first snapshot when the initial list has succeeded or failed.
func (c LabeledConfigMaps) Watch(ctx context.Context, deliver func(Snapshot)) error {
	selector, err := labels.ValidatedSelectorFromSet(labels.Set{rules.ConfigMapLabel: c.Instance})
	if err != nil {
		return fmt.Errorf("no ConfigMap can be labelled for the instance %q: %w", c.Instance, err)
	}
	changed := wakeup.New()
	subscription := c.Cache.Subscribe(cache.Request{
		Resource:      kube.ConfigMaps(),
		Namespaces:    []string{c.Namespace},
		LabelSelector: selector.String(),
		Projection:    object.Projection{Fields: fields.Of(fields.Path{"data"}, fields.Path{"binaryData"})},
	}, cache.Handler{Changed: func(cache.Event) { changed.Notify() }, Failed: func(error) { changed.Notify() }})
	defer subscription.Close()
	c.Cache.Start()

	var delivered Snapshot
	for {
		snapshot, err := readConfigMaps(ctx, subscription)
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			snapshot = Snapshot{
				Origin: ConfigMaps,
				Err:    fmt.Errorf("cannot read the ConfigMaps in namespace %s: %w", c.Namespace, err),
			}
		}
		if !snapshot.Equal(delivered) {
			delivered = snapshot
			deliver(snapshot)
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func readConfigMaps(ctx context.Context, subscription *cache.Subscription) (Snapshot, error) {
	if err := subscription.Wait(ctx); err != nil {
		return Snapshot{}, err
	}
	var configMaps []*object.Object
	subscription.Each(func(o *object.Object) { configMaps = append(configMaps, o) })
	if err := subscription.Err(); err != nil {
		return Snapshot{}, err
	}
	return snapshotOf(configMaps)
}

func snapshotOf(configMaps []*object.Object) (Snapshot, error) {
	snapshot := Snapshot{Origin: ConfigMaps, Objects: map[string]Holder{}}
	for _, configMap := range configMaps {
		var body corev1.ConfigMap
		if err := json.Unmarshal(configMap.Body, &body); err != nil {
			return Snapshot{}, fmt.Errorf("%s: %w", configMap.Ref, err)
		}
		body.Name = configMap.Name
		for _, file := range FilesOf(&body) {
			snapshot.Files = append(snapshot.Files, file)
			snapshot.Objects[file.Name] = Holder{Ref: configMap.Ref, UID: configMap.UID}
		}
	}
	slices.SortFunc(snapshot.Files, byName)
	return snapshot, nil
}

// FilesOf returns one file for each key of a ConfigMap, sorted by name.
func FilesOf(configMap *corev1.ConfigMap) (files []rules.File) {
	for key, text := range configMap.Data {
		files = append(files, rules.File{Name: FilePrefix(configMap.Name) + key, Data: []byte(text)})
	}
	for key, data := range configMap.BinaryData {
		files = append(files, rules.File{Name: FilePrefix(configMap.Name) + key, Data: data})
	}
	slices.SortFunc(files, byName)
	return files
}

// FilePrefix returns the prefix that the names of a ConfigMap's files share.
func FilePrefix(configMap string) string { return "configmap/" + configMap + "/" }

func byName(a, b rules.File) int { return cmp.Compare(a.Name, b.Name) }
