package pipeline

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/paddock/paddock/snapshot"
	"github.com/paddock/paddock/wire"
)

// smallDisk is a server with the default settings on a disk of 1 GiB, all scaled down by 64.
// A write to the log that finds the disk full fails the test.
type smallDisk struct {
	*rig
	client *caller
	noise  *rand.ChaCha8
}

const (
	smallDiskBytes = 16 << 20
	valueBytes     = 16 << 10
)

func newSmallDisk(t *testing.T, adjust func(*Options)) *smallDisk {
	g := newRig(t, func(o *Options) {
		o.MinFreeDisk = 4 << 20
		o.SnapshotMinBytes = 2 << 20
		o.Store.RetainLogBytes = 4 << 20
		o.Store.SegmentBytes = 512 << 10
		o.MaxSessionTimeout = time.Hour
		o.MinSessionTimeout = time.Hour
		if adjust != nil {
			adjust(o)
		}
	})
	g.fs.SetCapacity(smallDiskBytes)
	g.pass(time.Second)
	return &smallDisk{rig: g, client: g.native(), noise: rand.NewChaCha8([32]byte{})}
}

func nodeName(i int) string { return fmt.Sprint("/", i) }

// write sends a create or a setData whose value does not compress.
func (d *smallDisk) write(op wire.Op, i int) wire.Code {
	request := on(op, nodeName(i))
	request.Data = make([]byte, valueBytes)
	_, _ = d.noise.Read(request.Data) // which cannot fail
	d.client.send(request)
	replies := d.client.replies()
	if len(replies) == 0 { // it waits for the next ration
		d.pass(d.Beat())
		replies = d.client.replies()
	}
	return replies[0].Err
}

// repeat writes the nodes from 0 on until one is refused, and returns how many were not.
func (d *smallDisk) repeat(op wire.Op, nodes, limit int) (done int) {
	for ; done < limit; done++ {
		switch err := d.write(op, done%nodes); err {
		case wire.OK:
		case wire.ErrNoSpace:
			return done
		default:
			d.Fatal(err)
		}
	}
	return done
}

func (d *smallDisk) deleteAll(nodes int) {
	for i := range nodes {
		d.client.send(remove(nodeName(i)))
	}
	d.pass(2 * minRetryWait)
	for _, reply := range d.client.replies() {
		if reply.Err != wire.OK {
			d.Fatalf("a delete gets %v", reply.Err)
		}
	}
}

func (d *smallDisk) snapshots() []snapshot.Info {
	all, err := snapshot.List(d.fs, "/data")
	if err != nil {
		d.Fatal(err)
	}
	return all
}

func TestOverwritingATreeNeverFillsTheDisk(t *testing.T) {
	const nodes = 200
	d := newSmallDisk(t, nil)
	if d.repeat(wire.OpCreate, nodes, nodes) < nodes || d.repeat(wire.OpSetData, nodes, 10*nodes) < 10*nodes {
		t.Fatal("a write is refused, though older snapshots could make room")
	}
	if failures := d.Status().SnapshotFailures; failures > 0 {
		t.Errorf("%d snapshots have failed", failures)
	}
	digest := d.Status().Digest
	d.restart()
	if d.Status().Digest != digest {
		t.Error("the files that remain do not hold the data")
	}
}

func TestGrowthStopsWhileASnapshotFitsAndResumesAfterDeletes(t *testing.T) {
	d := newSmallDisk(t, nil)
	for round := range 2 {
		nodes := d.repeat(wire.OpCreate, 2000, 2000)
		if share := 100 * nodes * valueBytes / smallDiskBytes; share < 30 || share > 40 {
			t.Fatalf("in round %d the tree stops at %d%% of the disk", round, share)
		}
		if done := d.repeat(wire.OpSetData, nodes, 3*nodes); done < 3*nodes {
			t.Fatalf("overwrite %d is refused", done)
		}
		d.deleteAll(nodes)
	}
	if failures := d.Status().SnapshotFailures; failures > 0 {
		t.Errorf("%d snapshots have failed", failures)
	}
}

func TestOverwritesAreRefusedIfNothingCanBePurged(t *testing.T) {
	for name, c := range map[string]struct {
		adjust func(*Options)
		stall  bool
	}{
		"purging is off":           {adjust: func(o *Options) { o.Store.RetainSnapshots = 0 }},
		"the snapshotter is stuck": {stall: true},
	} {
		t.Run(name, func(t *testing.T) {
			d := newSmallDisk(t, c.adjust)
			d.repeat(wire.OpCreate, 10, 10)
			d.blocked[Snapshotter] = c.stall
			if d.repeat(wire.OpSetData, 10, 2000) == 2000 {
				t.Fatal("nothing is refused")
			}
			if all := d.snapshots(); !c.stall && len(all) < 4 {
				t.Errorf("only %v remain", all)
			}
			d.client.expect(wire.OK, set(nodeName(0), []byte("small")))
			d.client.expect(wire.OK, remove(nodeName(0)))
		})
	}
}

func TestDiskThatOthersHaveFilledIsSparedAndRecovers(t *testing.T) {
	const nodes = 150
	d := newSmallDisk(t, nil)
	d.repeat(wire.OpCreate, nodes, nodes)
	d.fs.SetCapacity(9 << 19)
	d.pass(2 * minRetryWait)
	if result := d.takeSnapshot(); result.Err == nil {
		t.Error("a snapshot has taken the log's last room")
	}

	before := d.snapshotter.space.logged.Load()
	d.client.send(times(3000, set(nodeName(0), make([]byte, 200)))...)
	d.settle()
	if logged := d.snapshotter.space.logged.Load() - before; logged > 2*rationBytes {
		t.Errorf("%d bytes are logged in one beat", logged)
	}
	d.pass(2 * time.Second)
	if replies := d.client.replies(); len(replies) != 3000 {
		t.Fatalf("%d small writes are answered", len(replies))
	}

	d.deleteAll(nodes)
	d.client.expect(wire.OK, create("/again", wire.Persistent))
}

func (d *smallDisk) takeSnapshot() SnapshotResult {
	d.client.expect(wire.OK, set("/", nil))
	result := d.Snapshot()
	d.settle()
	return <-result
}

func TestOlderSnapshotStaysIfTheNewestIsDamaged(t *testing.T) {
	d := newSmallDisk(t, nil)
	older := d.takeSnapshot().Info
	if err := d.fs.FlipByte("/data/"+d.takeSnapshot().Info.Name, 30); err != nil {
		t.Fatal(err)
	}
	d.fs.SetCapacity(3 << 20)
	d.pass(time.Second)
	if all := d.snapshots(); all[len(all)-1] != older {
		t.Errorf("%v remain", all)
	}
}

func TestRetainedSnapshotsStayWhileRefusingIsEnough(t *testing.T) {
	d := newSmallDisk(t, nil)
	d.repeat(wire.OpCreate, 10, 10)
	for range 3 {
		d.takeSnapshot()
	}
	d.fs.SetCapacity(1 << 30)
	d.opts.MinFreeDisk = 2 << 30
	d.pass(2 * minRetryWait)
	d.client.expect(wire.ErrNoSpace, create("/more", wire.Persistent))
	if all := d.snapshots(); len(all) != 3 {
		t.Errorf("%v remain", all)
	}
}
