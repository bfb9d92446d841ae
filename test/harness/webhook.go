package harness

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"k8s.io/utils/ptr"
)

// Webhook registers a mutating admission webhook for a core kind in $NS, and waits until it takes effect. The function
// admit receives the object's JSON, and returns either a JSON patch or an error that denies the request.
func (h *Test) Webhook(kind string, admit func(object []byte) (patch string, err error)) {
	h.t.Helper()
	var called atomic.Bool
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			return
		}
		called.Store(true)
		patch, err := admit(review.Request.Object.Raw)
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: err == nil}
		if err != nil {
			review.Response.Result = &metav1.Status{Message: err.Error()}
		} else {
			review.Response.Patch, review.Response.PatchType = []byte(patch), ptr.To(admissionv1.PatchTypeJSONPatch)
		}
		_ = json.NewEncoder(w).Encode(review)
	}))
	h.closeAtEnd(server)
	authority, err := cert.EncodeCertificates(server.Certificate())
	h.Must(err)
	mapping, err := h.Client.Mapping(kind)
	h.Must(err)
	ref := "MutatingWebhookConfiguration/" + h.Namespace + "-" + mapping.Resource.Resource
	h.Put(ref, fmt.Sprintf(`
webhooks:
  - name: webhook.test.example
    admissionReviewVersions: [v1]
    sideEffects: None
    timeoutSeconds: 30
    clientConfig: {url: %q, caBundle: %s}
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [%s]}]
`, server.URL, base64.StdEncoding.EncodeToString(authority), mapping.Resource.Resource))
	h.t.Cleanup(func() { h.Must(h.Client.Delete(context.Background(), ref, metav1.DeletePropagationBackground)) })

	resource, _, err := h.Client.Locate(kind + "/")
	h.Must(err)
	probe := h.parse("{apiVersion: v1, kind: " + kind + ", metadata: {name: probe}}")
	h.Eventually("the webhook to take effect", func() error {
		_, err := resource.Create(h.Context(), probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if !called.Load() {
			return errors.Join(errors.New("it has not been called"), err)
		}
		return nil
	})
}
