package pipeline

import (
	"time"
)

// housekeeping is the Core's periodic work.
type housekeeping struct {
	nextBeat     time.Time
	beats        int
	shortOfSpace bool
	obstacle     string // the last reason given for not serving
	stop         *stopping
}

const (
	beatsPerTimeout = 10
	// Streams are marked, and the disk is looked after, on every so many beats.
	slowBeat = 5
	// lingerTime is how long a closing connection may take to read its last output.
	lingerTime = 2 * time.Second
)

// Beat returns the longest that the Core may go without a step.
func (r *Replica) Beat() time.Duration { return r.opts.Zab.Timeout / beatsPerTimeout }

func (r *Replica) beat() {
	r.nextBeat = r.now.Add(r.Beat() * 9 / 10) // a ticker's jitter must not skip one
	r.beats++
	if r.term == 0 {
		r.endureNoQuorum()
	} else {
		r.obstacle = ""
	}
	r.inspectConns()
	if r.term != 0 {
		r.report()
	}
	r.active = r.active[:0]
	r.checkSpace()
	if r.beats%slowBeat == 1 {
		r.keeper.chores.Store(true)
		r.opts.Wake(Snapshotter)
	}
	r.continueStop()
	r.publish()
}

func (r *Replica) orphanedFor() time.Duration { return r.now.Sub(r.node.OrphanedAt()) }

func (r *Replica) endureNoQuorum() {
	if obstacle := r.node.Obstacle(); r.orphanedFor() > r.opts.Zab.Timeout && obstacle != r.obstacle {
		r.obstacle = obstacle
		r.opts.Logger.Warn("not serving", "reason", obstacle)
	}
	if after := r.opts.ReadOnlyAfter; after > 0 && r.mode == waiting && r.orphanedFor() > after && r.node.Trusted() {
		r.mu.Lock()
		r.closeConns("entering read-only mode", func(*Conn) bool { return true })
		r.mode = readOnly
		r.mu.Unlock()
		r.opts.Logger.Warn("serving read-only clients until a quorum returns")
	}
}

// checkSpace decides whether writes that grow the data are refused.
func (r *Replica) checkSpace() {
	limit, used := r.opts.MemoryLimit, r.shareMemory()
	memory, disk := limit > 0 && used >= limit, r.keeper.diskFull.Load()
	if r.shortOfSpace = memory || disk; memory {
		r.warn("the tree and the watches have reached memoryLimit", "bytes", used, "memoryLimit", limit)
	}
	if p := r.prep; p != nil {
		r.shortOfSpace = r.shortOfSpace || !r.node.Members().HasQuorum(func(id uint64) bool { return !p.shortOfSpace[id] })
		if r.shortOfSpace {
			r.warn("refusing writes that grow the data: the leader, or too many followers, are short of disk or memory")
		}
	}
}
