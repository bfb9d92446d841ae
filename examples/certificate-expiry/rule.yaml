# Records a Warning Event on a TLS Secret as its certificate comes close to expiring, and when it has expired.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: certificate-expiry
spec:
  watch:
    apiVersion: v1
    kind: Secret
  # A Secret that waits for its first certificate has an empty tls.crt.
  match: object.type == "kubernetes.io/tls" && len(object.data["tls.crt"]) > 0
  vars:
    # The first certificate of a chain is the server's own.
    certificate: ${certificates(secret(object, "tls.crt"))[0]}
    name: ${vars.certificate.dnsNames[0] ?? vars.certificate.subject ?? object.metadata.name}
    expired: ${elapsed(vars.certificate.notAfter, 0)}
    warnings:
      - {before: 1d, text: 24 hours}
      - {before: 7d, text: 7 days}
      - {before: 30d, text: 30 days}
    # elapsed() schedules a pass for the moment at which it turns true, so the rule needs no timer.
    warning: ${find(vars.warnings, elapsed(addDuration(vars.certificate.notAfter, -duration(.before)), 0))}
  actions:
    - when: vars.warning != nil && !vars.expired
      event:
        type: Warning
        reason: CertificateExpiring
        message: the certificate for ${vars.name} expires within ${vars.warning.text}, at ${vars.certificate.notAfter}
    - when: vars.expired
      event:
        type: Warning
        reason: CertificateExpired
        message: the certificate for ${vars.name} expired at ${vars.certificate.notAfter}
