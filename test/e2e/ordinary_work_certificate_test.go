package e2e

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"time"
)

func certificateExpiryWork(f *fleet) {
	const secrets, day = fleetSize / 4, 24 * time.Hour
	f.create(secrets, "Secret/tls-$I", "type: kubernetes.io/tls\n"+f.tlsData(10*day))
	f.await(secrets, "Event", "", `reason: CertificateExpiring`)
	f.patch(secrets, "Secret/tls-$I", f.tlsData(-day))
	f.await(secrets, "Event", "", `reason: CertificateExpired`)
	f.whileDown(func() { f.remove(secrets, "Secret/tls-$I") })
}

// tlsData returns the data field of a TLS Secret whose certificate expires after a time.
func (f *fleet) tlsData(left time.Duration) string {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{DNSNames: []string{"shop.example"}, NotAfter: time.Now().Add(left)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	f.Must(err)
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	return `data: {tls.key: "", tls.crt: ` + base64.StdEncoding.EncodeToString(text) + `}`
}
