package zkdata

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"slices"

	"github.com/paddock/paddock/internal/znode/txn"
)

// pass is one reading of the folders, from a snapshot on. It can be resumed while
// ZooKeeper only appends to its logs and takes snapshots of what they hold.
type pass struct {
	Folders
	logger *slog.Logger

	loader     *loader
	snapshot   string // the one loaded
	passedOver []badSnapshot
	listed     []dataFile // the snapshots at the last look
	cursor     *logCursor // nil until there is a log
}

// badSnapshot is one that did not load.
type badSnapshot struct {
	dataFile
	size   int64
	damage *DamageError
}

func (s badSnapshot) cutShort() bool { return s.damage.Reason == errCutShort.Error() }

func (p *pass) close() {
	if p.loader != nil {
		p.loader.builder.Close()
	}
}

func (p *pass) begin(snapshots, logs []dataFile, trustEmpty bool) error {
	p.listed = snapshots
	if err := p.loadNewest(snapshots); err != nil {
		return err
	}
	if p.loader == nil && !trustEmpty {
		const format = "%s holds no snapshot for the logs in %s to start from: check dataDir. " +
			"If ZooKeeper 3.4 has never taken one, set snapshot.trust.empty=true"
		return p.withDamage(fmt.Errorf(format, p.snapshotDir(), p.logDir()))
	}
	if p.loader == nil {
		p.loader = newLoader(0)
	}
	if err := p.replayLogs(logs, true); err != nil {
		return p.withDamage(err)
	}
	for _, s := range p.passedOver {
		if !p.canDoWithout(s) {
			const format = "the log cannot take the place of a damaged snapshot, since it lacks zxid %#x. " +
				"To go on without what only that snapshot holds, move it away"
			return p.withDamage(fmt.Errorf(format, s.zxid))
		}
	}
	return p.loader.checkEphemerals()
}

// withDamage adds to err why snapshots were passed over.
func (p *pass) withDamage(err error) error {
	var all []error
	for _, s := range p.passedOver {
		all = append(all, s.damage)
	}
	return errors.Join(append(all, err)...)
}

// loadNewest leaves loader nil if no snapshot is sound.
func (p *pass) loadNewest(snapshots []dataFile) error {
	for _, s := range slices.Backward(snapshots) {
		l := newLoader(s.zxid)
		bad := badSnapshot{dataFile: s}
		err := p.read(s.path, func(file *io.SectionReader) error {
			bad.size = file.Size()
			return l.readSnapshot(s.path, file)
		})
		if err == nil {
			p.loader = l
			p.snapshot = s.path
			return nil
		}
		l.builder.Close()
		if !errors.As(err, &bad.damage) {
			return err
		}
		p.logger.Warn("passing over a ZooKeeper snapshot that is unfinished or damaged", "reason", err)
		p.passedOver = append(p.passedOver, bad)
	}
	return nil
}

// canDoWithout reports whether the replay has given all that ZooKeeper can have acknowledged from a bad snapshot.
func (p *pass) canDoWithout(s badSnapshot) bool {
	opensEpoch := s.zxid == txn.FirstZxid(txn.Epoch(s.zxid)) // such a zxid is in no log
	if s.renamed || opensEpoch || s.zxid == p.loader.start || p.loader.replayed(s.zxid) {
		return true
	}
	// A member of an ensemble may apply more than it has logged, and be killed in a snapshot of that.
	epoch, err := p.epoch("currentEpoch")
	return err == nil && epoch > 0 && s.cutShort() && s.zxid > p.loader.zxid
}

// resume reads what is new. After an error the pass is of no more use.
func (p *pass) resume(toEnd bool) error {
	snapshots, logs, err := p.files()
	if err != nil {
		return err
	}
	// Purging goes from the oldest on, so while this one is there, no later one has been missed.
	if len(p.listed) > 0 {
		newest := p.listed[len(p.listed)-1]
		if !slices.ContainsFunc(snapshots, func(s dataFile) bool { return s.zxid == newest.zxid }) {
			return fmt.Errorf("%s is gone", newest.path)
		}
	}
	p.listed = snapshots
	if err := p.replayLogs(logs, toEnd); err != nil {
		return err
	}
	for _, s := range snapshots {
		if err := p.checkNotReplaced(s); err != nil {
			return err
		}
	}
	return nil
}

// checkNotReplaced fails for a new snapshot that the log does not lead to, such as one from a leader.
func (p *pass) checkNotReplaced(s dataFile) error {
	if s.zxid < p.loader.start || s.zxid == p.loader.start && p.snapshot != "" || p.loader.replayed(s.zxid) {
		return nil
	}
	err := p.read(s.path, func(file *io.SectionReader) error {
		unchanged := func(bad badSnapshot) bool { return bad.path == s.path && bad.size == file.Size() }
		if slices.ContainsFunc(p.passedOver, unchanged) || !mayBeFinished(s.path, file) {
			return nil
		}
		return fmt.Errorf("the log does not lead to %s", s.path)
	})
	if errors.Is(err, fs.ErrNotExist) && s.renamed {
		return nil // ZooKeeper has just given it its name
	}
	return err
}

// replayLogs goes on from the cursor. Without toEnd, the last log may end in any way.
func (p *pass) replayLogs(logs []dataFile, toEnd bool) error {
	logs, err := p.unread(logs)
	if err != nil {
		return err
	}
	for i, log := range logs {
		if p.cursor == nil || p.cursor.file != log {
			p.cursor = &logCursor{file: log}
		}
		isLast := i == len(logs)-1
		var broken *DamageError
		err := p.read(log.path, func(file *io.SectionReader) (err error) {
			if isLast && !toEnd {
				_, err = p.cursor.read(file, p.loader.replay)
			} else {
				broken, err = p.cursor.readToEnd(file, p.loader.replay)
			}
			return err
		})
		switch {
		case err != nil:
			return err
		case broken == nil:
		case isLast || logs[i+1].zxid > p.loader.zxid+1:
			return broken
		default:
			// ZooKeeper stopped at the same record when it last started, and logged on from there.
			p.logger.Warn("passing over the end of a ZooKeeper log, which the next one replaces", "reason", broken)
		}
	}
	return nil
}

// unread returns the logs that may hold more than the loader has.
func (p *pass) unread(logs []dataFile) ([]dataFile, error) {
	if p.cursor != nil {
		i := slices.Index(logs, p.cursor.file)
		if i < 0 {
			return nil, fmt.Errorf("%s is gone", p.cursor.file.path)
		}
		return logs[i:], nil
	}
	first := 0
	for i, log := range logs {
		if log.zxid <= p.loader.zxid+1 && log.zxid > logs[first].zxid {
			first = i
		}
	}
	return logs[first:], nil
}
