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

	sinceSnapshot  logGrowth
	shortOfSpace   bool
	followersShort map[uint64]bool // what each follower last said of itself
}

func (c *core) keepHouse() {
	c.followTerm()
	if !c.now.Before(c.nextBeat) {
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
	if c.beats%diskCheckBeats == 1 {
		c.disk.snapshotter.askToCheckDisk()
	}
	c.tellLanes(true)
	c.publish()
}

func (c *core) orphanedFor() time.Duration { return c.now.Sub(c.node.OrphanedAt()) }

func (c *core) beatWithoutQuorum() {
	c.serving.OrphanedAt = c.node.OrphanedAt()
	if obstacle := c.node.Obstacle(); c.orphanedFor() > c.opts.Zab.Timeout && obstacle != c.obstacle {
		c.obstacle = obstacle
		c.opts.Logger.Warn("not serving", "reason", obstacle)
	}
	if c.node.Halted() {
		c.serving.ReadOnly = false
		return
	}
	if after := c.opts.ReadOnlyAfter; after > 0 && !c.serving.ReadOnly && c.orphanedFor() > after && c.node.Trusted() {
		c.serving.ReadOnly = true
		c.opts.Logger.Warn("serving read-only clients until a quorum returns")
	}
}

// checkSpace decides whether writes that grow the data are refused.
func (c *core) checkSpace() {
	limit, tree := c.opts.MemoryLimit, c.state.Tree.ResidentBytes()
	// Watches stop short of the limit, so as to be refused before writes are. But they
	// keep an eighth beside a full tree, whose clients must still be able to reconnect.
	c.serving.WatchRoom = max(limit/8, limit/10*9-tree)

	used := tree + c.hub.Stats().Memory
	shortOfMemory := limit > 0 && used >= limit
	if shortOfMemory {
		c.warnings.Warn("the tree and the watches have reached memoryLimit", "bytes", used, "memoryLimit", limit)
	}
	c.shortOfSpace = shortOfMemory || c.disk.snapshotter.diskFull.Load()
	if c.prep == nil {
		return
	}
	hasRoom := func(id uint64) bool { return !c.followersShort[id] }
	c.shortOfSpace = c.shortOfSpace || !c.node.Members().HasQuorum(hasRoom)
	c.prep.planner.ShortOfSpace = c.shortOfSpace
	if c.shortOfSpace {
		c.warnings.Warn("refusing writes that grow the data: the leader, or too many followers, are short of disk or memory")
	}
}
