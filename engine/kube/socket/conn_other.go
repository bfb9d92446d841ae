//go:build !linux

package socket

import "net"

func wrap(plain net.Conn, _ *batcher) net.Conn { return plain }
