apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: certificate-expiry
spec:
  now: 2030-01-01T12:00:00Z
  steps:
    - name: a certificate with two months left, and one that is not issued yet
      give:
        Secret certificates/shop:
          type: kubernetes.io/tls
          stringData:
            tls.key: not read
            # It expires on 1 March 2030.
            tls.crt: |
              -----BEGIN CERTIFICATE-----
              MIH3MIGqoAMCAQICAQEwBQYDK2VwMBcxFTATBgNVBAMMDHNob3AuZXhhbXBsZTAe
              Fw0yOTEyMDEwMDAwMDBaFw0zMDAzMDEwMDAwMDBaMBcxFTATBgNVBAMMDHNob3Au
              ZXhhbXBsZTAqMAUGAytlcAMhALdxensBicQbKbhrBDD+cdJHjqlramvbrRr0XC2l
              t9+JoxswGTAXBgNVHREEEDAOggxzaG9wLmV4YW1wbGUwBQYDK2VwA0EAE+KfVC8/
              aZzAbQUnGoXaXv82nVcLC4JuXOorQsjjCIK41wW6Xr9xJXqd8QLy42YW821BMbL9
              edfbBZRqFyvDAA==
              -----END CERTIFICATE-----
        Secret certificates/pending:
          type: kubernetes.io/tls
          stringData: {tls.key: "", tls.crt: ""}
        Secret certificates/opaque:
          stringData: {tls.crt: no certificate}
      advance: 28d
      events: []

    - name: thirty days before the end
      advance: 1d
      events:
        - object: Secret certificates/shop
          type: Warning
          reason: CertificateExpiring
          message: the certificate for shop.example expires within 30 days, at 2030-03-01T00:00:00Z

    - name: a week before the end
      advance: 23d
      events: [{reason: CertificateExpiring, message: "* within 7 days, *"}]

    - name: the last day
      advance: 6d
      events: [{reason: CertificateExpiring, message: "* within 24 hours, *"}]

    - name: it has expired
      advance: 1d
      events:
        - reason: CertificateExpired
          message: the certificate for shop.example expired at 2030-03-01T00:00:00Z

    - name: a renewed certificate ends the warnings
      give:
        Secret certificates/shop:
          stringData:
            # It expires on 1 June 2030.
            tls.crt: |
              -----BEGIN CERTIFICATE-----
              MIH3MIGqoAMCAQICAQEwBQYDK2VwMBcxFTATBgNVBAMMDHNob3AuZXhhbXBsZTAe
              Fw0zMDAzMDEwMDAwMDBaFw0zMDA2MDEwMDAwMDBaMBcxFTATBgNVBAMMDHNob3Au
              ZXhhbXBsZTAqMAUGAytlcAMhAJM7ui7mFq51yoTcOhjJQivu35kbexEr/1mPKOTQ
              jr4UoxswGTAXBgNVHREEEDAOggxzaG9wLmV4YW1wbGUwBQYDK2VwA0EAir5QGdHq
              z5Ncl6gzOB5wgoCn47RpNAs5AWpx8P57bZR8DDKLAzJQqxkxz7LQzGz0/lqm91BZ
              K+qQb/ZEJZ3/Cg==
              -----END CERTIFICATE-----
      advance: 30d
      events: []

    - name: a damaged certificate is an error
      give:
        Secret certificates/pending: {stringData: {tls.crt: "-----BEGIN CERTIFICATE-----"}}
      errors: [is cut short]
