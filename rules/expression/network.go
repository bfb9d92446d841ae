package expression

import (
	"errors"
	"fmt"
	"math/big"
	"net/netip"
	"slices"
	"strings"
)

var networkFunctions = []*Function{
	{
		Name: "cidrContains",
		Doc: "True if the IP address, or all of the other CIDR, lies in the CIDR. False for nil. " +
			"All of these functions take IPv4 and IPv6, and read `10.0.0.5/24` as `10.0.0.0/24`.",
		Example:    `cidrContains("10.0.0.0/16", "10.0.3.7")`,
		Result:     `true`,
		parameters: twoNetworks,
		returns:    kindBool,
		call: networkTest(func(outer, inner netip.Prefix) bool {
			return outer.Bits() <= inner.Bits() && outer.Contains(inner.Addr())
		}),
	},
	{
		Name:       "cidrOverlaps",
		Doc:        "True if the two have an address in common. False for nil.",
		Example:    `cidrOverlaps("10.0.1.0/24", "10.0.0.0/16")`,
		Result:     `true`,
		parameters: twoNetworks,
		returns:    kindBool,
		call:       networkTest(netip.Prefix.Overlaps),
	},
	{
		Name:    "cidrHost",
		Doc:     "The address at `index` in the CIDR, counted from 0. A negative index counts from the end.",
		Example: `[cidrHost("10.0.3.0/24", 1), cidrHost("10.0.3.0/24", -2)]`,
		Result:  `["10.0.3.1","10.0.3.254"]`,
		parameters: []parameter{
			{name: "cidr", accepts: aCIDR, flow: disclosesShape},
			{name: "index", accepts: anInteger, flow: disclosesShape},
		},
		returns: kindText,
		call: func(m *machine, a arguments) (any, error) {
			m.charge(parseSteps)
			network := a[0].(netip.Prefix)
			host, err := subnetAt(network, network.Addr().BitLen(), a.integer(1))
			return host.Addr().String(), err
		},
	},
	{
		Name:    "cidrSubnet",
		Doc:     "The subnet at `index` among those of that prefix length in the CIDR, counted as for `cidrHost`.",
		Example: `cidrSubnet("10.0.0.0/16", 24, 3)`,
		Result:  `"10.0.3.0/24"`,
		parameters: []parameter{
			{name: "cidr", accepts: aCIDR, flow: disclosesShape},
			{name: "length", accepts: anInteger, flow: disclosesShape},
			{name: "index", accepts: anInteger, flow: disclosesShape},
		},
		returns: kindText,
		call: func(m *machine, a arguments) (any, error) {
			m.charge(parseSteps)
			network, length, err := subnetArguments(a)
			if err != nil {
				return nil, err
			}
			subnet, err := subnetAt(network, length, a.integer(2))
			return subnet.String(), err
		},
	},
	{
		Name: "cidrFree",
		Doc: "The first subnet of that prefix length in the CIDR that overlaps nothing in `taken`, or nil if there is " +
			"none. `taken` lists CIDRs of any size and addresses; a nil in it is skipped.",
		Example: `cidrFree("10.0.0.0/16", 24, ["10.0.0.0/23", nil, "10.0.3.0/24"])`,
		Result:  `"10.0.2.0/24"`,
		parameters: []parameter{
			{name: "cidr", accepts: aCIDR, flow: disclosesShape},
			{name: "length", accepts: anInteger, flow: disclosesShape},
			{name: "taken", accepts: aList, flow: disclosesShape},
		},
		returns: kindText,
		call:    cidrFree,
	},
}

var (
	// These are uncached for the same reason as aTime.
	aCIDR    = uncached(parsedText("a CIDR such as 10.0.0.0/16", parseCIDR))
	aNetwork = uncached(parsedText("an IP address or a CIDR", parseNetwork))

	twoNetworks = []parameter{
		{name: "cidr", accepts: orNil(aNetwork), flow: readsShape},
		{name: "other", accepts: orNil(aNetwork), flow: readsShape},
	}
)

// parseCIDR refuses IPv4 in the form of IPv6, as Kubernetes does, because programs disagree on its family.
func parseCIDR(text string) (netip.Prefix, error) {
	network, err := netip.ParsePrefix(strings.TrimSpace(text))
	if err == nil && network.Addr().Is4In6() {
		err = errors.New("write an IPv4 address without ::ffff")
	}
	return network.Masked(), err
}

// parseNetwork is like parseCIDR, but also reads an address, as the network of only that address.
func parseNetwork(text string) (netip.Prefix, error) {
	text = strings.TrimSpace(text)
	if address, err := netip.ParseAddr(text); err == nil {
		text = fmt.Sprintf("%s/%d", text, address.BitLen())
	}
	return parseCIDR(text)
}

func networkTest(test func(a, b netip.Prefix) bool) implementation {
	return func(m *machine, a arguments) (any, error) {
		m.charge(stepsPerEntry)
		return a[0] != nil && a[1] != nil && test(a[0].(netip.Prefix), a[1].(netip.Prefix)), nil
	}
}

// subnetArguments returns the network in a[0], and the prefix length in a[1] if a subnet of it can have that.
func subnetArguments(a arguments) (network netip.Prefix, length int, err error) {
	network = a[0].(netip.Prefix)
	if a.integer(1) < int64(network.Bits()) || a.integer(1) > int64(network.Addr().BitLen()) {
		return network, 0, errors.New("the prefix length must be from that of the CIDR to 32, or to 128 for IPv6")
	}
	return network, int(a.integer(1)), nil
}

// subnetAt returns a network's subnet at an index, among those of a prefix length. A negative index counts from the
// end.
func subnetAt(network netip.Prefix, length int, index int64) (netip.Prefix, error) {
	count := new(big.Int).Lsh(big.NewInt(1), uint(length-network.Bits()))
	offset := big.NewInt(index)
	if index < 0 {
		offset.Add(offset, count)
	}
	if offset.Sign() < 0 || offset.Cmp(count) >= 0 {
		return netip.Prefix{}, errors.New("the index is outside the CIDR")
	}
	bytes := network.Addr().AsSlice()
	offset.Lsh(offset, uint(network.Addr().BitLen()-length))
	offset.Add(offset, new(big.Int).SetBytes(bytes))
	address, _ := netip.AddrFromSlice(offset.FillBytes(bytes))
	return netip.PrefixFrom(address, length), nil
}

// cidrFree steps over the taken networks in the order of their addresses, so its work does not depend on the size of
// the pool.
func cidrFree(m *machine, a arguments) (any, error) {
	pool, length, err := subnetArguments(a)
	if err != nil {
		return nil, err
	}
	m.charge(len(a.list(2)) * parseSteps)
	var taken []netip.Prefix
	for i, item := range a.list(2) {
		if item == nil {
			continue
		}
		m.chargeWalk(item)
		network, err := aNetwork.convert(item)
		if err != nil {
			return nil, fmt.Errorf("item %d of the taken networks is not an IP address or a CIDR", i)
		}
		taken = append(taken, network.(netip.Prefix))
	}
	slices.SortFunc(taken, netip.Prefix.Compare)
	free := netip.PrefixFrom(pool.Addr(), length)
	for _, network := range taken {
		if !network.Overlaps(free) {
			continue
		}
		// Of two networks that overlap, one contains the other. The next candidate begins after the larger.
		larger := netip.PrefixFrom(free.Addr(), min(length, network.Bits())).Masked()
		last, _ := subnetAt(larger, larger.Addr().BitLen(), -1) // Every network has a last address.
		free = netip.PrefixFrom(last.Addr().Next(), length)
		if !pool.Contains(free.Addr()) {
			return nil, nil
		}
	}
	return free.String(), nil
}
