package ledger

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"windvane.dev/windvane/engine/kube"
)

// These values are part of the stored format, which docs/reference/stored-formats.md describes.
const (
	// A Secret is written in the lowest format that can hold it. Only an entry with held deletes or a rollout needs
	// format 2. That keeps a release which knows neither from starting, and making the deletes or losing the rollout.
	baseFormat    = 1
	format        = 2
	secretType    = "windvane.dev/ledger"
	instanceLabel = "windvane.dev/ledger"

	formatKey    = "format"
	idKey        = "id"
	signingKey   = "key"
	stoppedKey   = "stopped"
	uninstallKey = "uninstall"
	pausesKey    = "pauses"
	approvalsKey = "approvals"
	entryKey     = "entry"
	textKey      = "text"
	candidateKey = "candidate"
	heldKey      = "held"

	keySize = 32
	// maxText limits the decompressed size of a rule's text.
	maxText = 16 << 20
	// maxSecret is the API server's limit for the total size of a Secret's data.
	maxSecret = 1 << 20
	// maxCompressed limits the compressed text, and leaves a quarter of maxSecret for the rest of an entry.
	maxCompressed = 768 << 10
)

// Selector returns the label selector of an instance's Secrets.
func Selector(instance string) string { return instanceLabel + "=" + kube.Label(instance) }

// SecretName returns the name of the Secret that holds an instance's identity and its stop flag.
func SecretName(instance string) string { return secretName(instance, instanceKey) }

func secretName(instance, rule string) string {
	name := "windvane." + kube.Label(instance)
	if rule != "" {
		name += "." + kube.Label(rule)
	}
	return name
}

// content is the decoded data of one Secret. A rule's Secret sets only entry, and the instance's Secret sets only
// the other fields.
type content struct {
	entry     Entry
	identity  Identity
	stopped   bool
	uninstall uninstall
	// pauses and approvals are keyed by rule, and are nil when there are none.
	pauses    map[string]Pause
	approvals map[string]Approval
}

// encode returns the Secret for some content. It keeps the labels and other metadata that others have added.
func encode(instance string, c content, metadata metav1.ObjectMeta) (corev1.Secret, error) {
	metadata.Name = secretName(instance, c.entry.Name)
	metadata.Labels = withOwnLabels(metadata.Labels, instance)
	s := corev1.Secret{
		ObjectMeta: metadata,
		Type:       secretType,
		Data:       map[string][]byte{formatKey: []byte(strconv.Itoa(baseFormat))},
	}
	if c.entry.Name == "" {
		return s, encodeInstance(c, s.Data)
	}
	return s, encodeEntry(c.entry, s.Data)
}

// withOwnLabels returns the labels of a Secret, with those that every Secret of the ledger has.
func withOwnLabels(others map[string]string, instance string) map[string]string {
	labels := map[string]string{"app.kubernetes.io/managed-by": "windvane"}
	maps.Copy(labels, others)
	labels[instanceLabel] = kube.Label(instance)
	return labels
}

func encodeInstance(c content, data map[string][]byte) (err error) {
	data[idKey], data[signingKey] = []byte(c.identity.ID), c.identity.Key
	if c.stopped {
		data[stoppedKey] = []byte("true")
	}
	if c.uninstall.Release != "" {
		if data[uninstallKey], err = json.Marshal(c.uninstall); err != nil {
			return err
		}
	}
	if c.approvals != nil {
		if data[approvalsKey], err = json.Marshal(c.approvals); err != nil {
			return err
		}
	}
	if c.pauses != nil {
		data[pausesKey], err = json.Marshal(c.pauses)
	}
	return err
}

func encodeEntry(entry Entry, data map[string][]byte) (err error) {
	if entry.HeldDeletes != nil || entry.Rollout != nil {
		data[formatKey] = []byte(strconv.Itoa(format))
	}
	if data[entryKey], err = json.Marshal(entry); err != nil {
		return err
	}
	if data[textKey], err = compress(entry.Text); err != nil {
		return err
	}
	for key, text := range map[string]string{candidateKey: entry.CandidateText, heldKey: entry.HeldText} {
		if text == "" {
			continue
		}
		if data[key], err = compress(text); err != nil {
			return err
		}
	}
	size := 0
	for _, value := range data {
		size += len(value)
	}
	if size > maxSecret {
		return fmt.Errorf("the rule's text, %d child scopes and %d finalizers are over the limit of 1 MiB for a Secret",
			len(entry.ChildScopes), len(entry.Finalizers))
	}
	return nil
}

func decode(s corev1.Secret) (content, error) {
	version, err := strconv.Atoi(string(s.Data[formatKey]))
	switch {
	case s.Type != secretType:
		return content{}, fmt.Errorf("its type is %q, not %q; choose another instance name, or move that Secret",
			s.Type, secretType)
	case err != nil || version < 1:
		return content{}, damaged(formatKey)
	case version > format:
		return content{}, fmt.Errorf("a newer Windvane wrote it in format %d, and this one reads format %d; "+
			"upgrade Windvane", version, format)
	case s.Data[entryKey] != nil:
		return decodeEntry(s.Data)
	}
	return decodeInstance(s.Data)
}

func decodeInstance(data map[string][]byte) (content, error) {
	c := content{
		identity: Identity{ID: string(data[idKey]), Key: data[signingKey]},
		stopped:  string(data[stoppedKey]) == "true",
	}
	switch {
	case c.identity.ID == "":
		return content{}, damaged(idKey)
	case len(c.identity.Key) != keySize:
		return content{}, damaged(signingKey)
	case data[uninstallKey] != nil && json.Unmarshal(data[uninstallKey], &c.uninstall) != nil:
		return content{}, damaged(uninstallKey)
	case data[pausesKey] != nil && json.Unmarshal(data[pausesKey], &c.pauses) != nil:
		return content{}, damaged(pausesKey)
	case data[approvalsKey] != nil && json.Unmarshal(data[approvalsKey], &c.approvals) != nil:
		return content{}, damaged(approvalsKey)
	}
	return c, nil
}

func decodeEntry(data map[string][]byte) (content, error) {
	var entry Entry
	err := json.Unmarshal(data[entryKey], &entry)
	if err != nil || entry.Name == "" {
		return content{}, damaged(entryKey)
	}
	if entry.Text, err = decompress(data[textKey]); err != nil {
		return content{}, damaged(textKey)
	}
	for key, text := range map[string]*string{candidateKey: &entry.CandidateText, heldKey: &entry.HeldText} {
		if data[key] == nil {
			continue
		}
		if *text, err = decompress(data[key]); err != nil {
			return content{}, damaged(key)
		}
	}
	if r := entry.Rollout; r != nil && (entry.CandidateText == "" || r.Step < 0 || r.Step >= len(r.Steps)) {
		return content{}, damaged(entryKey)
	}
	return content{entry: entry.canonical()}, nil
}

// damaged returns the error for an unreadable key. It does not quote the value, which is secret.
func damaged(key string) error {
	return fmt.Errorf("its key %q is missing or damaged; restore the Secret from a backup, or delete it", key)
}

var errLongText = fmt.Errorf("the rule is too large for the ledger, "+
	"whose limits are %d MiB of text and %d KiB once compressed; move its data to a ConfigMap that it looks up",
	maxText>>20, maxCompressed>>10)

// CheckText returns an error if a rule's text is too large for the ledger.
func CheckText(text string) error {
	// Compression never doubles the size, so a text this short always fits.
	if len(text) < maxCompressed/2 {
		return nil
	}
	_, err := compress(text)
	return err
}

// gzipWriters is a pool because each writer allocates about a megabyte.
var gzipWriters = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

func compress(text string) ([]byte, error) {
	if len(text) > maxText {
		return nil, errLongText
	}
	var compressed bytes.Buffer
	writer := gzipWriters.Get().(*gzip.Writer)
	defer gzipWriters.Put(writer)
	writer.Reset(&compressed)
	_, err := io.WriteString(writer, text)
	err = errors.Join(err, writer.Close())
	if compressed.Len() > maxCompressed {
		return nil, errLongText
	}
	return compressed.Bytes(), err
}

func decompress(compressed []byte) (string, error) {
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(io.LimitReader(reader, maxText+1))
	if len(text) > maxText {
		return "", errLongText
	}
	return string(text), err
}
