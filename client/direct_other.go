//go:build !unix

package client

import "net"

// directWriter takes nothing here, which leaves all sending to the writer.
type directWriter struct{}

func (*directWriter) open(net.Conn) {}

func (*directWriter) write([]byte) int { return 0 }
