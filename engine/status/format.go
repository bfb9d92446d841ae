package status

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object/marks"
)

// These values are part of the stored format, which docs/reference/stored-formats.md describes.
const (
	// Label is on every ConfigMap of an instance's status. Its value is the instance's name, as kube.Label writes it.
	Label = "windvane.dev/status"
	// partLabel is instancePart on the ConfigMap of the instance, and rulePart on that of a rule.
	partLabel    = "windvane.dev/status-of"
	instancePart = "instance"
	rulePart     = "rule"
	// rolloutLabel tells the chart that an upgrade must keep the permissions of an earlier revision.
	rolloutLabel = "windvane.dev/rollout"
	dataKey      = "status.json.gz"

	// maxCompressed is the API server's limit for the data of a ConfigMap.
	maxCompressed = 1 << 20
	// maxJSON limits what is decompressed.
	maxJSON = 64 << 20
)

// ErrNoInstance means that no engine has left a status or a ledger for an instance.
var ErrNoInstance = errors.New("no such instance")

// Selector returns the label selector of an instance's status ConfigMaps.
func Selector(instance string) string { return Label + "=" + kube.Label(instance) }

// configMapName returns the name of a rule's ConfigMap, or that of the instance's if rule is empty.
func configMapName(instance, rule string) string {
	name := marks.StatusPrefix + kube.Label(instance)
	if rule != "" {
		name += "." + kube.Label(rule)
	}
	return name
}

// isOwnName reports whether a name is that of one of an instance's status ConfigMaps, and not that of a copy.
func isOwnName(instance, name string) bool {
	return strings.HasPrefix(name+".", configMapName(instance, "")+".")
}

// newConfigMap returns the ConfigMap of a rule, or that of the instance if rule is empty.
func newConfigMap(instance, rule, part string, data []byte) *corev1.ConfigMap {
	labels := map[string]string{"app.kubernetes.io/managed-by": "windvane", Label: kube.Label(instance), partLabel: part}
	return &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Name: configMapName(instance, rule), Labels: labels},
		BinaryData: map[string][]byte{dataKey: data},
	}
}

// encoder makes the data of status ConfigMaps. It keeps its gzip writer, because each allocates about a megabyte.
type encoder struct{ writer *gzip.Writer }

// instanceConfigMap returns the ConfigMap of an instance, which holds no rules.
func (e *encoder) instanceConfigMap(in Instance) (*corev1.ConfigMap, error) {
	data, err := encode(e, in)
	return newConfigMap(in.Name, "", instancePart, data), err
}

// ruleConfigMap returns the ConfigMap of a rule. If that would be too large, it leaves out the texts, and then the
// objects.
func (e *encoder) ruleConfigMap(instance string, rule Rule) (*corev1.ConfigMap, error) {
	data, err := encode(e, rule)
	if len(data) > maxCompressed {
		rule.Texts = nil
		data, err = encode(e, rule)
	}
	if len(data) > maxCompressed {
		rule.Unreconciled, rule.Omitted = nil, rule.Omitted+len(rule.Unreconciled)
		rule.NotReady.Objects = nil
		data, err = encode(e, rule)
	}
	configMap := newConfigMap(instance, rule.Name, rulePart, data)
	// A tenant's permissions are not the chart's.
	if rule.runsEarlierRevision() && !rule.isTenants() {
		configMap.Labels[rolloutLabel] = instance
	}
	return configMap, err
}

// runsEarlierRevision reports whether a rollout or a hold keeps the last good revision running beside, or in place of,
// the newest.
func (r Rule) runsEarlierRevision() bool {
	return r.Rollout.IsActive() || r.Revision != r.GoodRevision && (r.Rollout != nil || r.State == ledger.Held)
}

// encode returns the data of the ConfigMap of an Instance or a Rule.
func encode[T Instance | Rule](e *encoder, part T) ([]byte, error) {
	if e.writer == nil {
		e.writer = gzip.NewWriter(nil)
	}
	var compressed bytes.Buffer
	e.writer.Reset(&compressed)
	err := errors.Join(json.NewEncoder(e.writer).Encode(part), e.writer.Close())
	return compressed.Bytes(), err
}

// decode reads the data of a status ConfigMap.
func decode[T Instance | Rule](configMap *corev1.ConfigMap) (part T, err error) {
	reader, err := gzip.NewReader(bytes.NewReader(configMap.BinaryData[dataKey]))
	if err == nil {
		err = json.NewDecoder(io.LimitReader(reader, maxJSON)).Decode(&part)
	}
	if err != nil {
		return part, fmt.Errorf("the key %q of the ConfigMap %s/%s is missing or damaged; a running engine writes it again",
			dataKey, configMap.Namespace, configMap.Name)
	}
	return part, nil
}

// Decode returns the status that the ConfigMaps of Selector hold. The error is ErrNoInstance if that of the instance is
// not among them. A copy under another name, such as a backup, is ignored.
func Decode(instance string, configMaps []corev1.ConfigMap) (*Instance, error) {
	isInstance := func(c corev1.ConfigMap) bool { return c.Name == configMapName(instance, "") }
	i := slices.IndexFunc(configMaps, isInstance)
	if i < 0 {
		return nil, ErrNoInstance
	}
	in, err := decode[Instance](&configMaps[i])
	if err != nil {
		return nil, err
	}
	in.Namespace = configMaps[i].Namespace
	for i := range configMaps {
		if configMaps[i].Labels[partLabel] != rulePart {
			continue
		}
		rule, err := decode[Rule](&configMaps[i])
		if err != nil {
			return nil, err
		}
		if configMaps[i].Name == configMapName(instance, rule.Name) {
			rule.fillTexts()
			in.Rules = append(in.Rules, rule)
		}
	}
	slices.SortFunc(in.Rules, func(a, b Rule) int { return cmp.Compare(a.Name, b.Name) })
	return &in, nil
}
