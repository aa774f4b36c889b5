// Package serverlist parses the address of a service: "host:port,host:port/chroot".
package serverlist

import (
	"fmt"
	"net"
	"strconv"
	"strings"
	"unicode"

	"github.com/paddock/paddock/wire"
)

const defaultPort = "2181"

// List is a parsed address.
type List struct {
	Servers []string // at least one, each host:port
	Chroot  string   // empty for the root
}

// Parse skips empty entries and the space around each, and gives a lone host the default port.
func Parse(address string) (List, error) {
	var list List
	entries, rest, _ := strings.Cut(strings.TrimSpace(address), "/")
	if rest != "" {
		list.Chroot = "/" + rest
		if !wire.ValidPath([]byte(list.Chroot)) {
			return List{}, fmt.Errorf("chroot %.100q is not a valid path", list.Chroot)
		}
	}
	for entry := range strings.SplitSeq(entries, ",") {
		entry = strings.TrimSpace(entry)
		if entry == "" {
			continue
		}
		server := entry
		if !strings.Contains(entry, ":") || strings.HasSuffix(entry, "]") {
			server += ":" + defaultPort
		}
		if !isHostPort(server) {
			return List{}, fmt.Errorf("server %.100q is not host:port", entry)
		}
		list.Servers = append(list.Servers, server)
	}
	if len(list.Servers) == 0 {
		return List{}, fmt.Errorf("address %.100q names no server", address)
	}
	return list, nil
}

func isHostPort(server string) bool {
	host, port, _ := net.SplitHostPort(server) // both are empty if it fails
	number, err := strconv.ParseUint(port, 10, 16)
	return err == nil && number != 0 && host != "" && !strings.ContainsFunc(host, unicode.IsSpace)
}

// Nth returns server n, wrapping around after the last.
func (l List) Nth(n int) string { return l.Servers[n%len(l.Servers)] }
