package client

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/paddock/paddock/internal/serverlist"
)

// serverList is where a client connects. The clients of a supervisor share one.
type serverList struct {
	chroot   string
	shuffled atomic.Pointer[[]string]
}

func newServerList(address string) (*serverList, error) {
	list, err := serverlist.Parse(address)
	if err != nil {
		return nil, err
	}
	l := &serverList{chroot: list.Chroot}
	l.store(list.Servers)
	return l, nil
}

func (l *serverList) store(hosts []string) {
	rand.Shuffle(len(hosts), func(i, j int) { hosts[i], hosts[j] = hosts[j], hosts[i] })
	l.shuffled.Store(&hosts)
}

// hosts has at least one, and must not be changed.
func (l *serverList) hosts() []string { return *l.shuffled.Load() }

func (l *serverList) address() string {
	return strings.Join(slices.Sorted(slices.Values(l.hosts())), ",") + l.chroot
}

func (l *serverList) replace(address string) error {
	list, err := serverlist.Parse(address)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrBadArguments, err)
	}
	if list.Chroot != "" && list.Chroot != l.chroot {
		return fmt.Errorf("%w: the chroot is %q, and cannot become %q", ErrBadArguments, l.chroot, list.Chroot)
	}
	l.store(list.Servers)
	return nil
}

// SetServers replaces the list of servers, which must be of the same ensemble. The
// address is as for [Connect], but the chroot stays and may be left out. The client
// moves, as after a broken connection, only if its server is not on the new list.
func (c *Client) SetServers(address string) error {
	if err := c.servers.replace(address); err != nil {
		return err
	}
	c.disconnectIfUnlisted()
	return nil
}

func (c *Client) disconnectIfUnlisted() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.disconnect != nil && !slices.Contains(c.servers.hosts(), c.server) {
		c.disconnect(errors.New("the server was taken off the list"))
	}
}
