package top

import (
	"slices"
	"sort"
	"time"

	"github.com/paddock/paddock/internal/znode/txn"
)

// Census is one lane's part of a report. The lane fills it, and Summarize may then read it anywhere.
type Census struct {
	meter   *Meter
	rows    int
	seconds float64

	total   Use
	open    Report // the busiest of the open connections
	closed  map[Caller]*closedUse
	samples [2]samples
}

// BeginCensus takes in all but the open connections, each of which the lane then passes to Add.
func (m *Meter) BeginCensus(now time.Time, rows int) *Census {
	c := &Census{
		meter:   m,
		rows:    rows,
		seconds: max(now.Sub(m.previous.since), time.Second).Seconds(),
		closed:  map[Caller]*closedUse{},
		samples: [...]samples{m.previous.samples, m.current.samples},
	}
	addClosed(c.closed, m.previous.closed)
	addClosed(c.closed, m.current.closed)
	return c
}

func addClosed(sums, more map[Caller]*closedUse) {
	for caller, use := range more {
		if sums[caller] == nil {
			sums[caller] = new(closedUse)
		}
		sums[caller].add(&use.Use)
		sums[caller].connections += use.connections
	}
}

// Add counts an open connection. It calls name only for one that is among the busiest so far.
func (c *Census) Add(counter *Counter, watches int, name func() Caller) {
	c.meter.Roll(counter)
	use := counter.previous
	use.add(&counter.Use)
	c.total.add(&use)
	row := Client{Rates: use.over(c.seconds), Watches: watches}
	c.open.offer(&row, c.rows, func() { row.describe(name(), &use) })
}

// offer puts a row in each table where it is among the first, after one call of complete.
func (r *Report) offer(row *Client, rows int, complete func()) {
	isComplete := false
	for i, score := range row.scores() {
		table := r.Clients()[i]
		if score == 0 || len(*table) == rows && score <= (*table)[rows-1].scores()[i] {
			continue
		}
		if !isComplete {
			complete()
			isComplete = true
		}
		at := sort.Search(len(*table), func(j int) bool { return (*table)[j].scores()[i] < score })
		*table = slices.Insert((*table)[:min(len(*table), rows-1)], at, *row)
	}
}

func (u *Use) over(seconds float64) Rates {
	rate := func(count int64) float64 { return rounded(float64(count) / seconds) }
	return Rates{rate(u.Requests), rate(u.BytesIn), rate(u.BytesOut), rate(u.Errors)}
}

func (c *Client) describe(caller Caller, use *Use) {
	switch {
	case !caller.Address.IsValid():
		c.Address = "other hosts"
	case caller.Address.Port() == 0:
		c.Address = caller.Address.Addr().String()
	default:
		c.Address = caller.Address.String()
	}
	if caller.Session != 0 {
		c.Session = txn.Hex(caller.Session)
	}
	c.Identity = caller.Identity
	if use.Errors > 0 {
		c.LastError = use.LastError.Error()
	}
}

// Summarize makes the report of a server from the censuses of its lanes.
func Summarize(lanes []*Census, rows int) Report {
	var reports []Report
	var rest Report // what may be spread over the lanes
	closed := map[Caller]*closedUse{}
	for _, c := range lanes {
		c.open.Total = c.total.over(c.seconds)
		reports = append(reports, c.open)
		rest.Seconds = max(rest.Seconds, rounded(c.seconds))
		addClosed(closed, c.closed)
	}
	for caller, use := range closed {
		row := Client{Rates: use.over(rest.Seconds), Closed: use.connections}
		rest.Total.add(row.Rates)
		rest.offer(&row, rows, func() { row.describe(caller, &use.Use) })
	}
	paths, parents := pathTally{}, pathTally{}
	for _, c := range lanes {
		c.tallyPaths(paths, parents)
	}
	rest.Paths = paths.rows()
	rest.Parents = parents.rows()
	return Merge(append(reports, rest), rows)
}
