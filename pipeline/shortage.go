package pipeline

import "github.com/paddock/paddock/internal/znode/tree"

// rationBytes may be proposed in each beat from diskRationed on. Even refusals
// are logged, and must not fill the disk before a snapshot can free it.
const rationBytes = 64 << 10

// MemoryFigures are the bytes of the tree and the watches, and their limit, which is 0 for none.
type MemoryFigures struct{ Used, Limit int64 }

func (m MemoryFigures) isShort() bool { return m.Limit > 0 && m.Used >= m.Limit }

// checkSpace decides which writes are refused for want of memory or disk.
func (c *core) checkSpace() {
	c.checkMemory()
	c.diskLevel = c.disk.snapshotter.space.level()
	c.shortage = c.diskLevel
	if c.memory.isShort() {
		c.shortage = max(c.shortage, diskShort)
	}
	if c.prep == nil {
		return
	}
	c.shortage = max(c.shortage, c.followersShortage())
	c.restrictWrites()
	if c.shortage >= diskShort {
		const reason = "the leader, or too many followers, are short of disk or memory"
		c.warnings.Warn("refusing writes that grow the data: " + reason)
	}
}

func (c *core) restrictWrites() {
	c.prep.planner.ShortOfSpace = c.shortage >= diskShort
	c.prep.planner.OutOfDisk = c.shortage == diskExhausted
	c.propose.isRationed = c.shortage >= diskRationed
	c.propose.ration = rationBytes
}

// checkMemory shares out the memory, and starts a compaction if too much of it is idle.
func (c *core) checkMemory() {
	limit := c.opts.MemoryLimit
	nearLimit := limit / 10 * 9
	treeBytes := c.state.Tree.ResidentBytes()
	// Watches stop short of the limit, so as to be refused before writes are. But they
	// keep an eighth beside a full tree, whose clients must still be able to reconnect.
	c.serving.WatchRoom = max(limit/8, nearLimit-treeBytes)

	used := treeBytes + c.hub.Stats().Memory
	tolerance := tree.Relaxed()
	if limit > 0 && used >= nearLimit {
		tolerance = tree.Strict()
	}
	c.state.Tree.BeginCompaction(tolerance)

	c.memory = MemoryFigures{used, limit}
	if c.memory.isShort() {
		c.warnings.Warn("the tree and the watches have reached memoryLimit", "bytes", used, "memoryLimit", limit)
	}
}

// compact does one step of a compaction, if one is under way.
func (c *core) compact() {
	if c.state.Tree.IsCompacting() {
		c.state.Lock()
		c.state.Tree.Compact()
		c.state.Unlock()
	}
}
