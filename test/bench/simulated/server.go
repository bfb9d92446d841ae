package simulated

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
)

const serverName = "simulated.example"

// Server is one simulated cluster.
type Server struct {
	// Kubeconfig is a self-contained kubeconfig for the server.
	Kubeconfig []byte

	http *httptest.Server
	// stores is keyed by the name of the kind.
	stores map[string]*store
}

// Start starts an empty server, which has a port and a certificate of its own. The caller must call Close.
func Start() (*Server, error) {
	s := &Server{stores: map[string]*store{}}
	mux := http.NewServeMux()
	serveDiscovery(mux, servedKinds())
	version := new(atomic.Int64)
	// The engine takes the resourceVersion 1 for one that no object has.
	version.Store(1)
	for _, k := range servedKinds() {
		s.stores[k.Kind] = newStore(k, version)
		s.stores[k.Kind].addRoutes(mux)
	}

	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	certificate, err := cert.NewSelfSignedCACert(cert.Config{CommonName: serverName}, key)
	if err != nil {
		return nil, err
	}
	authority, err := cert.EncodeCertificates(certificate)
	if err != nil {
		return nil, err
	}
	s.http = httptest.NewUnstartedServer(mux)
	// A client that is killed in a handshake is no news.
	s.http.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.http.EnableHTTP2 = true
	s.http.TLS = &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{certificate.Raw}, PrivateKey: key}},
		NextProtos:   []string{"h2", "http/1.1"},
	}
	s.http.StartTLS()
	cluster := &api.Cluster{Server: s.http.URL, TLSServerName: serverName, CertificateAuthorityData: authority}
	s.Kubeconfig, err = clientcmd.Write(api.Config{
		Clusters:       map[string]*api.Cluster{serverName: cluster},
		AuthInfos:      map[string]*api.AuthInfo{serverName: {Token: "anyone"}},
		Contexts:       map[string]*api.Context{serverName: {Cluster: serverName, AuthInfo: serverName}},
		CurrentContext: serverName,
	})
	return s, err
}

// Close ends all connections, and stops the server.
func (s *Server) Close() {
	s.http.CloseClientConnections()
	s.http.Close()
}

// addRoutes adds the paths of the store's resource.
func (s *store) addRoutes(mux *http.ServeMux) {
	handle := func(pattern string, handler func(http.ResponseWriter, *http.Request) error) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if err := handler(w, r); err != nil {
				respondWithError(w, err)
			}
		})
	}
	collection := s.root() + "/" + s.plural
	handle("GET "+collection, s.serveCollection)
	if !s.clusterScoped {
		collection = s.root() + "/namespaces/{namespace}/" + s.plural
		handle("GET "+collection, s.serveCollection)
	}
	handle("POST "+collection, s.serveWrite)
	handle("GET "+collection+"/{name}", s.serveGet)
	for _, method := range []string{http.MethodPut, http.MethodPatch, http.MethodDelete} {
		handle(method+" "+collection+"/{name}", s.serveWrite)
	}
	if s.hasStatus {
		handle("PATCH "+collection+"/{name}/status", s.serveWrite)
	}
}

func respond(w http.ResponseWriter, code int, body []byte) {
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(code)
	_, _ = w.Write(body) // A client that has gone needs no answer.
}

func respondWith(w http.ResponseWriter, code int, document any) {
	respond(w, code, must(json.Marshal(document)))
}

func respondWithError(w http.ResponseWriter, err error) {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		refusal = apierrors.NewBadRequest(err.Error())
	}
	status := refusal.Status()
	status.APIVersion, status.Kind = "v1", "Status"
	respondWith(w, int(status.Code), status)
}

// must is for encoding and decoding what the server has accepted already. It validates nothing, so a failure means that
// the benchmark writes an object that does not fit its kind.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
