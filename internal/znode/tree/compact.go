package tree

import (
	"unsafe"

	"github.com/paddock/paddock/internal/znode/slab"
)

// Compaction gives the system back the memory between the nodes. It works in
// passes, and writes may come between the steps of a pass. What a pass misses
// for that reason is left to the next.

// Work is counted as the bytes that could be copied in the same time.
const (
	stepWork  = 512 << 10
	visitWork = 128  // of an item that is next in memory
	seekWork  = 2048 // of a search, with its cache misses
)

// Tolerance says how much idle memory is worth a compaction.
type Tolerance struct {
	divisor int // of the memory in use
	bytes   int64
}

// Relaxed tolerates a quarter of the memory in use, and 4 MiB.
func Relaxed() Tolerance { return Tolerance{4, 4 << 20} }

// Strict suits a tree near its limit. It tolerates a 32nd of the memory in use, and 64 KiB.
func Strict() Tolerance { return Tolerance{32, 64 << 10} }

type phase uint8

const (
	stopped  phase = iota
	choosing       // the arena's sparse spans are set to drain
	moving         // strings leave those spans, and stray records fill the gaps below them
	trimming       // empty blocks of records are discarded
	merging        // the index shrinks
)

// compaction is a pass's progress.
type compaction struct {
	phase     phase
	next      uint32 // span, node or block
	tolerance Tolerance
	// movable is how many more bytes of strings the pass may choose to move. Each is held twice for a while.
	movable int64
	// unfinished says that the pass had to leave sparse spans.
	unfinished bool
	freedBytes int64 // the tree's count when the pass began

	// While the pages of one node's children are being moved, this is the name at which to go on.
	childName []byte
}

// BeginCompaction starts a pass if too much memory is idle, and if there is reason to think that one will help.
// Only the writer may call it, but others may read meanwhile.
func (t *Tree) BeginCompaction(tolerance Tolerance) {
	c := &t.compaction
	tolerated := t.usedBytes()/int64(tolerance.divisor) + tolerance.bytes
	if c.phase != stopped || t.loading || t.idleBytes() <= tolerated {
		return
	}
	isStricter := tolerance.divisor > c.tolerance.divisor
	if !c.unfinished && !isStricter && t.freedBytes()-c.freedBytes < tolerated/2 {
		return // what is idle lies between nodes that cannot move
	}
	*c = compaction{
		phase:      choosing,
		tolerance:  tolerance,
		movable:    t.ResidentBytes() / 16,
		freedBytes: t.freedBytes(),
	}
}

func (t *Tree) freedBytes() int64 {
	const nodeBytes = int64(unsafe.Sizeof(node{}))
	return t.arena.FreedBytes() + int64(t.removals-t.relinks)*nodeBytes
}

// IsCompacting reports whether Compact has work to do.
func (t *Tree) IsCompacting() bool { return t.compaction.phase != stopped }

// Compact does one step of a pass, which takes about as long as copying 512 KiB
// and one node's data. It is a write, though it changes nothing but Refs and Stamps.
func (t *Tree) Compact() {
	for work := 0; work < stepWork; work += visitWork {
		switch t.compaction.phase {
		case stopped:
			return
		case choosing:
			work += t.chooseSpan()
		case moving:
			work += t.moveNext()
		case trimming:
			work += t.trimBlock()
		case merging:
			t.shrinkIndex()
		}
	}
}

func (c *compaction) enter(p phase) {
	c.phase = p
	c.next = 0
}

func (t *Tree) chooseSpan() (work int) {
	c := &t.compaction
	c.unfinished = c.movable <= 0
	if c.unfinished || c.next == t.arena.Spans() {
		c.enter(moving)
		c.next = uint32(Root)
		return 0
	}
	// With twice the divisor, the spans that stay hold at most about half of the idle memory that is tolerated.
	toMove, work := t.arena.Drain(c.next, 2*c.tolerance.divisor)
	c.movable -= int64(toMove)
	c.next++
	return work
}

func (t *Tree) moveNext() (work int) {
	c := &t.compaction
	if c.next >= t.nodes.Len() {
		c.enter(trimming)
		return 0
	}
	next, used := t.nodes.NextUsed(c.next)
	if next != c.next {
		c.childName = c.childName[:0] // the node at hand is gone
	}
	c.next = next
	if !used {
		return 0
	}
	n := t.node(Ref(next))
	if b := t.branchOf(n); b != nil && t.arena.IsDraining() {
		var following Ref
		following, work = t.movePages(b, c.childName)
		if following != 0 {
			c.childName = append(c.childName[:0], t.Name(following)...)
			return work
		}
	}
	c.childName = c.childName[:0]
	c.next++
	return work + t.moveNode(Ref(next))
}

func (t *Tree) trimBlock() (work int) {
	c := &t.compaction
	// No pool is longer than that of the nodes.
	if c.next*slab.BlockItems >= t.nodes.Len() {
		c.enter(merging)
		return 0
	}
	work = t.nodes.Trim(c.next) + t.branches.Trim(c.next) + t.annexes.Trim(c.next)
	c.next++
	return work
}

func (t *Tree) shrinkIndex() {
	if t.surplusBuckets() == 0 {
		t.compaction.enter(stopped)
		return
	}
	t.mergeBucket()
}
