package sim

import "time"

// clock is virtual time: a heap of events, which it jumps between.
type clock struct {
	now       time.Duration
	events    []event
	scheduled int
}

type event struct {
	at    time.Duration
	order int
	run   func()
}

func (e *event) before(other *event) bool {
	return e.at < other.at || e.at == other.at && e.order < other.order
}

func (c *clock) after(d time.Duration, run func()) {
	c.scheduled++
	e := event{c.now + max(d, 0), c.scheduled, run}
	i := len(c.events)
	c.events = append(c.events, e)
	for ; i > 0 && e.before(&c.events[(i-1)/2]); i = (i - 1) / 2 {
		c.events[i] = c.events[(i-1)/2]
	}
	c.events[i] = e
}

// step runs the next event, unless it is later than end.
func (c *clock) step(end time.Duration) bool {
	if len(c.events) == 0 || c.events[0].at > end {
		c.now = end
		return false
	}
	next := c.pop()
	c.now = next.at
	next.run()
	return true
}

// pop removes the earliest event. container/heap would allocate for each one.
func (c *clock) pop() event {
	first := c.events[0]
	size := len(c.events) - 1
	moved := c.events[size]
	i := 0
	for child := 1; child < size; child = 2*i + 1 {
		if child+1 < size && c.events[child+1].before(&c.events[child]) {
			child++
		}
		if !c.events[child].before(&moved) {
			break
		}
		c.events[i] = c.events[child]
		i = child
	}
	c.events[i] = moved
	c.events = c.events[:size]
	return first
}
