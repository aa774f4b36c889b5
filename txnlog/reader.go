package txnlog

import (
	"fmt"

	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/internal/znode/txn"
)

// Reader is the part of a Log that only reads.
type Reader interface {
	Read(after int64, maxBytes int) ([]txn.Batch, error)
	Base() int64
}

// Base returns the zxid after which the log begins.
func (l *Log) Base() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.segments[0].base
}

// OpenReader opens the log of a stopped server, and returns its last zxid. It
// changes nothing on disk, and needs no closing.
func OpenReader(fs vfs.FS, dir string) (r Reader, last int64, err error) {
	d := folder{fs, dir}
	numbers, _, err := d.list()
	if err != nil {
		return nil, 0, err
	}
	if len(numbers) == 0 {
		return nil, 0, fmt.Errorf("%s holds no transaction log", dir)
	}
	chain, _, err := d.chain(numbers) // a break only makes the log begin later
	if err != nil {
		return nil, 0, err
	}
	newest := chain[len(chain)-1]
	if _, err := d.scanSegment(newest, func(position, txn.Batch) error { return nil }); err != nil {
		return nil, 0, err
	}
	return &Log{folder: d, segments: chain}, newest.last, nil
}
