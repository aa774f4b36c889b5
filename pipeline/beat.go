package pipeline

import "time"

// diskCheckBeats is how often the free space is looked at.
const diskCheckBeats = 5

// housekeeping is the state of the Core's periodic work.
type housekeeping struct {
	nextBeat time.Time
	beats    int
	obstacle string // the last reason given for not serving
	stop     *stopping
	// lookingSince is zero while the server has a leader.
	lookingSince time.Time

	sinceSnapshot logGrowth
	memory        MemoryFigures
	diskLevel     diskLevel // of this server's disk
	// shortage also takes in the memory, and on a leader the followers that its quorum needs.
	shortage diskLevel
	reported map[uint64]reported // by follower
}

func (c *core) keepHouse() {
	c.followTerm()
	c.timeElection()
	if !c.now.Before(c.nextBeat) || c.disk.snapshotter.space.level() != c.diskLevel {
		c.beat()
	}
	c.continueStop()
}

func (c *core) beat() {
	c.nextBeat = c.now.Add(c.opts.beat() * 9 / 10) // a ticker's jitter must not skip one
	c.beats++
	if c.serving.Tenure == 0 {
		c.beatWithoutQuorum()
	} else {
		c.obstacle = ""
	}
	c.checkSpace()
	c.pinHistory()
	if c.serving.Tenure != 0 && c.prep == nil {
		c.report()
	}
	// A check may remove files, and those of a halted server are evidence.
	if c.beats%diskCheckBeats == 1 && !c.node.Halted() {
		c.disk.snapshotter.askToCheckDisk()
	}
	c.expiryLines.Tick(c.now)
	c.tellLanes(true)
	c.publish()
}

func (c *core) timeElection() {
	_, hasLeader := c.node.Leader()
	switch {
	case !hasLeader && c.lookingSince.IsZero():
		c.lookingSince = c.now
	case hasLeader && !c.lookingSince.IsZero():
		if !c.node.Members().Standalone() {
			c.metrics.elections.record(1, c.now.Sub(c.lookingSince))
		}
		c.lookingSince = time.Time{}
	}
}

func (c *core) orphanedFor() time.Duration { return c.now.Sub(c.node.OrphanedAt()) }

func (c *core) beatWithoutQuorum() {
	c.serving.OrphanedAt = c.node.OrphanedAt()
	obstacle := c.node.Obstacle()
	if c.orphanedFor() > c.opts.Zab.Timeout && obstacle != c.obstacle {
		c.obstacle = obstacle
		c.opts.Logger.Warn("not serving", "reason", obstacle)
	}
	if c.node.Halted() {
		c.serving.ReadOnly = false
		return
	}
	canServe := c.node.Trusted() && !c.released
	isDue := c.opts.ReadOnlyAfter > 0 && c.orphanedFor() > c.opts.ReadOnlyAfter
	if canServe && isDue && !c.serving.ReadOnly {
		c.serving.ReadOnly = true
		c.opts.Logger.Warn("serving read-only clients until a quorum returns")
	}
}
