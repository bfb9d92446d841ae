package expression

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
	"time"
)

var certificateFunctions = []*Function{
	{
		Name: "certificates",
		Doc: "The certificates in PEM text, in their order, each with `notBefore`, `notAfter`, `commonName`, `dnsNames`, " +
			"`ipAddresses`, `subject`, `issuer` and `isCA`. These are not Secret data, even if the text is. " +
			"Keys are skipped. It is an empty list for nil and for empty text.",
		Example: `certificates(object.spec.certificate)[0].notAfter`,
		Result:  `"2026-06-01T00:00:00Z"`,
		// A server shows its certificate to every client, so the result discloses nothing of a Secret.
		parameters: []parameter{{name: "pem", accepts: orNil(aText), flow: readsShape}},
		returns:    kindList,
		call:       certificates,
	},
}

// certificates fails unless it can read every certificate, so that a damaged one is never taken for absent.
func certificates(m *machine, a arguments) (any, error) {
	text, _ := a[0].(string)
	m.charge(len(text))
	// A file that was joined from several can have a byte order mark before each, and can be indented.
	var data []byte
	for line := range strings.Lines(text) {
		data = append(append(data, strings.Trim(line, "\uFEFF \t\r\n")...), '\n')
	}
	count := strings.Count(text, "-----BEGIN CERTIFICATE-----")
	if count == 0 && len(bytes.TrimSpace(data)) > 0 {
		return nil, errors.New("the text has no certificate in PEM; read the data of a Secret with secret()")
	}
	list := m.newList(count)
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("certificate %d is not valid X.509", len(list)+1)
		}
		list = append(list, m.describeCertificate(certificate))
	}
	if len(list) != count {
		return nil, errors.New("a certificate is cut short, or is not valid PEM")
	}
	return list, nil
}

func (m *machine) describeCertificate(c *x509.Certificate) map[string]any {
	parts := m.textMap(map[string]string{
		"notBefore":  c.NotBefore.UTC().Format(time.RFC3339),
		"notAfter":   c.NotAfter.UTC().Format(time.RFC3339),
		"commonName": c.Subject.CommonName,
		"subject":    c.Subject.String(),
		"issuer":     c.Issuer.String(),
	})
	names, addresses := m.newList(len(c.DNSNames)), m.newList(len(c.IPAddresses))
	for _, name := range c.DNSNames {
		names = append(names, name)
	}
	for _, address := range c.IPAddresses {
		addresses = append(addresses, address.String())
	}
	parts["dnsNames"], parts["ipAddresses"], parts["isCA"] = names, addresses, c.IsCA
	return parts
}
