package httpclient

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
)

const maxRedirects = 10

// checkDial judges the address that a name has resolved to, just before connecting.
func (c *Client) checkDial(_, address string, _ syscall.RawConn) error {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return err
	}
	return c.guard(host)
}

// checkHost refuses the addresses that a computed host may not have. It admits every name.
func checkHost(host string) error {
	address, _ := netip.ParseAddr(host)
	switch address = address.WithZone("").Unmap(); {
	case host == "", address.IsUnspecified():
		return forbidden("unspecified", host)
	case address.IsMulticast():
		return forbidden("multicast", host)
	case address.IsLinkLocalUnicast():
		return forbidden("link-local", host)
	case isMetadata(address):
		return forbidden("cloud metadata", host)
	}
	return nil
}

// isMetadata knows the metadata services that are not link-local: AWS's and Google's on IPv6, and Alibaba's.
func isMetadata(address netip.Addr) bool {
	return slices.Contains([]string{"fd00:ec2::254", "fd00:ec2::23", "fd20:ce::254", "100.100.100.200"}, address.String())
}

func forbidden(class, address string) error {
	return refusal(fmt.Sprintf("a computed host may not have the %s address %s", class, address))
}

// checkRedirect keeps a request on its server, and as well protected as it began.
func checkRedirect(next *http.Request, before []*http.Request) error {
	last := before[len(before)-1]
	from, to := last.URL, next.URL
	upgrade := from.Scheme == "http" && port(from) == "80" && to.Scheme == "https" && port(to) == "443"
	switch {
	case !strings.EqualFold(from.Hostname(), to.Hostname()):
		return refusal(fmt.Sprintf("refused a redirect to another host, %q", to.Hostname()))
	case from.Scheme == "https" && to.Scheme != "https":
		return refusal("refused a redirect from https to http")
	case port(from) != port(to) && !upgrade:
		return refusal(fmt.Sprintf("refused a redirect to another host, %q", to.Host))
	case len(before) > maxRedirects:
		return refusal(fmt.Sprintf("refused more than %d redirects", maxRedirects))
	case next.Method != last.Method && next.Response.StatusCode != http.StatusSeeOther:
		// After a 301 or 302 a write turns into a GET, whose success would pass for the write's.
		return http.ErrUseLastResponse
	}
	next.Header.Del("Referer")
	return nil
}

func port(address *url.URL) string {
	switch {
	case address.Port() != "":
		return address.Port()
	case address.Scheme == "https":
		return "443"
	}
	return "80"
}
