package client

import (
	"context"
	"fmt"
	"io"
	"time"
)

// quorumSearchInterval is how often a read-only client asks another server.
const quorumSearchInterval = time.Second

// seekQuorum returns when a server other than conn's has a quorum, having made it the next to try.
func (c *Client) seekQuorum(ctx context.Context, conn *connection) error {
	tick := time.NewTicker(quorumSearchInterval)
	defer tick.Stop()
	for turn := 0; ; turn++ {
		hosts := c.servers.hosts()
		if hosts[turn%len(hosts)] == conn.address {
			turn++
		}
		i := turn % len(hosts)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-tick.C:
		}
		if hosts[i] != conn.address && c.hasQuorum(ctx, hosts[i]) {
			c.nextHost.Store(int64(i))
			return fmt.Errorf("moving to %s, which has a quorum", hosts[i])
		}
	}
}

func (c *Client) hasQuorum(ctx context.Context, address string) bool {
	ctx, cancel := context.WithTimeout(ctx, minAttemptTime)
	defer cancel()
	socket, err := c.dial(ctx, address)
	if err != nil {
		return false
	}
	context.AfterFunc(ctx, func() { hangUp(socket) })
	var answer [2]byte
	_, err = io.WriteString(socket, "isro")
	if err == nil {
		_, err = io.ReadFull(socket, answer[:])
	}
	return err == nil && string(answer[:]) == "rw"
}
