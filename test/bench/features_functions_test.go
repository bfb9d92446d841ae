package bench

import (
	"bytes"
	"fmt"

	"k8s.io/client-go/util/cert"
)

// counting is a rule that says hello only if an expression over n items gives n.
func counting(expression string) string {
	return plainWith("${object.spec.message}", `'${let n = object.spec.count; (`+expression+`) == n ? "hello" : "no"}'`)
}

func functionFeatures() []feature {
	return []feature{
		{name: "required", spec: plainWith("object.spec.message", "required(object.spec.message)"), objects: manyObjects},
		{name: "bcrypt", objects: 20, spec: plainWith() + `
  - name: login
    create:
      apiVersion: v1
      kind: Secret
      metadata: {name: "${object.metadata.name}"}
      stringData: {auth: "${bcrypt(random(16))}"}`},
		{name: "mergeBy", objects: 20, items: 10000,
			spec: counting(`let l = map(1..n, ({k: #})); len(mergeBy([l, l], "k"))`)},
		{name: "patterns", objects: 20, items: 10000,
			spec: counting(`len(regexFindAll(regexReplace(repeat("port 80, ", n), "[0-9]+", "x"), "x"))`)},
		{name: "text", objects: 20, items: 5000,
			spec: counting(`count(1..n, len(hmac(sha256(indent(format("%05d", #), 2)), "key")) == 64)`)},
		{name: "parsing", objects: 20, items: 1000, spec: counting(`count(1..n, let v = "1.2." + string(#); ` +
			`versionMatches(parseImage("web:" + v).tag, "^1.2") && parseURL("https://a.example/" + v).path != nil)`)},
		{name: "cidr", objects: 20, items: 10000, spec: counting(`let taken = ` +
			`map(0..n-1, cidrSubnet("10.0.0.0/8", 24, #)); ` +
			`cidrFree("10.0.0.0/8", 24, taken) == cidrSubnet("10.0.0.0/8", 24, n) ? n : 0`)},
		{name: "addresses", objects: 20, items: 2000, spec: counting(`count(1..n, let host = cidrHost("10.0.0.0/8", #); ` +
			`cidrContains("10.0.0.0/8", host) && cidrOverlaps("10.0.0.0/8", host + "/24"))`)},
		{name: "versions", objects: 20, items: 2000,
			spec: counting(`count(1..n, compareVersions("1.2." + string(#), "v1.10") < 0)`)},
		{name: "certificates", objects: 20, items: 200, prepare: putBundle,
			spec: credentialsLookup + counting(`len(certificates(secret(related.login, "bundle")))`)},
		{name: "redaction", objects: 20, items: 5000, prepare: putLongSecret, spec: credentialsLookup + plainWith() + `
  - name: login
    apply:
      apiVersion: v1
      kind: Secret
      metadata: {name: "${object.metadata.name}"}
      stringData: {lines: '${secret(related.login, "lines")}'}`},
	}
}

// putBundle stores a certificate for each item.
func putBundle(f featureRun) (work func()) {
	pair, _, err := cert.GenerateSelfSignedCertKey("web.example", nil, nil)
	f.Must(err)
	f.putSecret(f.Namespace, "login", map[string][]byte{"bundle": bytes.Repeat(pair, f.items/2)})
	return f.putWidgets
}

// putLongSecret stores a value with a line for each item, of which no piece may reach the log line of a write.
func putLongSecret(f featureRun) (work func()) {
	var lines []byte
	for i := range f.items {
		lines = fmt.Appendf(lines, "password-%d\n", i)
	}
	f.putSecret(f.Namespace, "login", map[string][]byte{"lines": lines})
	return f.putWidgets
}
