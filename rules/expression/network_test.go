package expression

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// checkOutcomes evaluates each source on the values. A wanted outcome that begins with "error: " is a part of the
// error's message.
func checkOutcomes(t *testing.T, values string, cases map[string]string) {
	t.Helper()
	for source, want := range cases {
		got := outcome(t, source, record(t, values))
		part, wantsError := strings.CutPrefix(want, "error: ")
		if got != want && (!wantsError || !strings.HasPrefix(got, "error: ") || !strings.Contains(got, part)) {
			t.Errorf("%s: got %.300s, want %s", source, got, want)
		}
	}
}

func TestNetworks(t *testing.T) {
	checkOutcomes(t, `object: {mapped: "::ffff:10.0.0.1", zoned: "fe80::1%eth0", octal: 010.0.0.0/8}`, map[string]string{
		`cidrContains("10.0.0.0/24", "10.0.0.0/16")`:                "false",
		`cidrContains("10.0.0.9/24", " 10.0.0.0/25\n")`:             "true",
		`cidrContains("::/0", "10.0.0.1")`:                          "false",
		`cidrContains("10.0.0.0/8", item)`:                          "false",
		`cidrContains("10.0.0.0/8", object.mapped)`:                 "error: is not an IP address or a CIDR",
		`cidrContains("fe80::/10", object.zoned)`:                   "error: is not an IP address or a CIDR",
		`cidrOverlaps("10.0.0.0/24", "10.0.1.0/24")`:                "false",
		`cidrHost(object.octal, 1)`:                                 "error: is not a CIDR",
		`cidrHost("10.0.0.0/24", 256)`:                              "error: outside the CIDR",
		`cidrHost("10.0.0.0/24", -257)`:                             "error: outside the CIDR",
		`cidrHost("fd00::/8", -1)`:                                  `"fdff:ffff:ffff:ffff:ffff:ffff:ffff:ffff"`,
		`cidrSubnet("fd00::/48", 64, 258)`:                          `"fd00:0:0:102::/64"`,
		`cidrSubnet("10.0.0.0/16", 8, 0)`:                           "error: the prefix length",
		`cidrSubnet("10.0.0.0/16", 33, 0)`:                          "error: the prefix length",
		`cidrFree("fd00::/8", 128, ["fd00::/9", "10.0.0.0/8"])`:     `"fd80::/128"`,
		`cidrFree("255.255.255.0/24", 25, ["255.255.255.0/24"])`:    "null",
		`cidrFree("10.0.0.0/16", 24, ["10.0.0.0/8"])`:               "null",
		`cidrFree("10.0.0.0/16", 24, item)`:                         `"10.0.0.0/24"`,
		`cidrFree("10.0.0.0/16", 24, ["10.0.0.0/24", "10.0.1/24"])`: "error: item 1 of the taken networks is not",

		`cidrFree("10.0.0.0/8", 24, map(0..9999, cidrSubnet("10.0.0.0/8", 24, #)))`: `"10.39.16.0/24"`,
	})
}

func TestCIDRFreeIsTheFirstSubnetThatOverlapsNothing(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		taken := rapid.SliceOf(rapid.Custom(func(r *rapid.T) string {
			return fmt.Sprintf("10.0.0.%d/%d", rapid.Byte().Draw(r, "host"), rapid.IntRange(25, 32).Draw(r, "bits"))
		})).Draw(r, "taken")
		length := rapid.IntRange(25, 32).Draw(r, "length")
		want := "null"
		for host := 0; host < 128 && want == "null"; host += 1 << (32 - length) {
			subnet := netip.MustParsePrefix(fmt.Sprintf("10.0.0.%d/%d", host, length))
			if !slices.ContainsFunc(taken, func(s string) bool { return netip.MustParsePrefix(s).Overlaps(subnet) }) {
				want = encode(subnet.String())
			}
		}
		source := fmt.Sprintf(`cidrFree("10.0.0.0/25", %d, item)`, length)
		if got := outcome(t, source, record(t, "item: ["+strings.Join(taken, ", ")+"]")); got != want {
			r.Fatalf("got %s, want %s", got, want)
		}
	})
}
