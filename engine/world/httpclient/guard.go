package httpclient

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"syscall"

	"windvane.dev/windvane/engine/world"
)

const maxRedirects = 10

// checkDial checks the address that a name has resolved to, just before connecting. Checking any earlier would allow
// DNS rebinding.
func (c *Client) checkDial(_, address string, _ syscall.RawConn) error {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return err
	}
	return c.guard(host)
}

// checkHost rejects the IP addresses that a computed host may not have. It accepts every DNS name; checkDial then sees
// its address.
func checkHost(host string) error {
	address, _ := netip.ParseAddr(host)
	address = address.WithZone("").Unmap()
	switch {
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

// isMetadata reports whether an address is a cloud metadata service outside the link-local range: AWS's and Google's
// on IPv6, and Alibaba's.
func isMetadata(address netip.Addr) bool {
	services := []string{"fd00:ec2::254", "fd00:ec2::23", "fd20:ce::254", "100.100.100.200"}
	return slices.Contains(services, address.String())
}

func forbidden(class, address string) error {
	return safeError(fmt.Sprintf("a computed host may not have the %s address %s", class, address))
}

// checkRedirect follows a redirect only on the same host and port, or from http to https on the default ports.
func checkRedirect(next *http.Request, before []*http.Request) error {
	last := before[len(before)-1]
	from, to := last.URL, next.URL
	upgrade := from.Scheme == "http" && world.Port(from) == "80" && to.Scheme == "https" && world.Port(to) == "443"
	switch {
	case !strings.EqualFold(from.Hostname(), to.Hostname()):
		return safeError(fmt.Sprintf("refused a redirect to another host, %q", to.Hostname()))
	case from.Scheme == "https" && to.Scheme != "https":
		return safeError("refused a redirect from https to http")
	case world.Port(from) != world.Port(to) && !upgrade:
		return safeError(fmt.Sprintf("refused a redirect to another host, %q", to.Host))
	case len(before) > maxRedirects:
		return safeError(fmt.Sprintf("refused more than %d redirects", maxRedirects))
	case next.Method != last.Method && next.Response.StatusCode != http.StatusSeeOther:
		// After a 301 or 302, net/http turns a write into a GET, whose success would be mistaken for that of the write.
		return http.ErrUseLastResponse
	}
	next.Header.Del("Referer")
	return nil
}
