package client

import (
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/paddock/paddock/wire"
)

const defaultPort = "2181"

// parseAddress splits "host:port,host:port/chroot". The root's chroot is empty.
func parseAddress(address string) (hosts []string, chroot string, err error) {
	list, rest, _ := strings.Cut(strings.TrimSpace(address), "/")
	if rest != "" {
		if chroot = "/" + rest; !wire.ValidPath([]byte(chroot)) {
			return nil, "", fmt.Errorf("chroot %q is not a valid path", chroot)
		}
	}
	for entry := range strings.SplitSeq(list, ",") {
		if entry = strings.TrimSpace(entry); entry == "" {
			continue
		}
		full := entry
		if !strings.Contains(entry, ":") || strings.HasSuffix(entry, "]") {
			full += ":" + defaultPort
		}
		host, port, _ := net.SplitHostPort(full)
		if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || host == "" {
			return nil, "", fmt.Errorf("server %q is not host:port", entry)
		}
		hosts = append(hosts, full)
	}
	if len(hosts) == 0 {
		return nil, "", fmt.Errorf("address %q names no server", address)
	}
	return hosts, chroot, nil
}

// ServerPath puts the chroot before path, as a request for [Client.Submit] needs.
func (c *Client) ServerPath(path string) string {
	if path == "/" && c.chroot != "" {
		return c.chroot
	}
	return c.chroot + path
}

// clientPath takes the chroot off a path that a server sent.
func (c *Client) clientPath(path []byte) string {
	switch {
	case c.chroot == "" || !wire.IsWithin(path, []byte(c.chroot)):
		return string(path)
	case len(path) == len(c.chroot):
		return "/"
	}
	return string(path[len(c.chroot):])
}
