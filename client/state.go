package client

import "context"

// State is the condition of a client's session.
type State uint8

// States. The last two are final.
const (
	StateDisconnected State = iota // looking for a server; requests wait
	StateConnected
	StateReadOnly // connected to a server that has no quorum
	StateExpired
	StateClosed // by the caller, or for the reason that Client.Err gives
)

// String names the state.
func (s State) String() string {
	return [...]string{"disconnected", "connected", "read-only", "expired", "closed"}[min(s, StateClosed)]
}

const stateBuffer = 16

// State is the present state.
func (c *Client) State() State {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state
}

// States delivers the present state and then each change, and closes after a
// final state or when ctx ends. A slow receiver loses the oldest, never the newest.
func (c *Client) States(ctx context.Context) <-chan State {
	states := make(chan State, stateBuffer)
	c.mu.Lock()
	defer c.mu.Unlock()
	states <- c.state
	if c.state >= StateExpired {
		close(states)
		return states
	}
	c.listeners[states] = context.AfterFunc(ctx, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.dropListener(states)
	})
	return states
}

func (c *Client) dropListener(states chan State) {
	if stop, ok := c.listeners[states]; ok {
		stop()
		delete(c.listeners, states)
		close(states)
	}
}

func (c *Client) setState(state State) {
	c.publishState(state)
	if hook := c.config.hooks.OnState; hook != nil {
		hook(StateChange{State: state, Server: c.Server(), Session: c.Session().ID, Err: c.ConnectionErr()})
	}
}

func (c *Client) publishState(state State) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.state = state
	for states := range c.listeners {
		if len(states) == cap(states) {
			select {
			case <-states:
			default:
			}
		}
		states <- state
		if state >= StateExpired {
			c.dropListener(states)
		}
	}
}
