package client

import "github.com/paddock/paddock/wire"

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
