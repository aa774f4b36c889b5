package txn

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
)

// Batch is a run of transactions with consecutive zxids in one epoch. The
// leader encodes it once; every log and every follower holds the same bytes, so
// logs are cut, applied and snapshotted only between batches. A Batch is never
// modified after it is built.
//
//	| prev 8 | first 8 | commit 8 | time 8 | count 4 | flags 1 | transactions… |
type Batch []byte

const (
	// HeaderBytes is the size of a batch that holds nothing.
	HeaderBytes = 37
	// MaxBatchBytes bounds an encoded batch.
	MaxBatchBytes = 64 << 20

	flagMembers = 1
)

// ErrMalformed reports bytes that are not a batch or a transaction.
var ErrMalformed = errors.New("malformed transaction batch")

// Epoch returns the epoch half of a zxid.
func Epoch(zxid int64) uint32 { return uint32(zxid >> 32) }

// FirstZxid returns the zxid of the transaction that opens an epoch.
func FirstZxid(epoch uint32) int64 { return int64(epoch) << 32 }

// Hex writes a zxid or a session id as ZooKeeper's tools do.
func Hex(id int64) string { return fmt.Sprintf("%#x", uint64(id)) }

// Distance returns the number of transactions from one zxid to a later one.
// Across epochs it counts only those of the later epoch.
func Distance(from, to int64) int64 { return max(0, to-max(from, FirstZxid(Epoch(to))-1)) }

// Header is what a batch says about itself.
type Header struct {
	Prev    int64 // last zxid of the preceding batch, across epochs too
	First   int64
	Commit  int64 // the leader's commit point when it proposed the batch
	Time    int64 // the leader's wall clock, in Unix milliseconds
	Count   int
	Members bool // the batch's only transaction sets the membership
}

// NewBatch joins a header and encoded transactions.
func NewBatch(h Header, txns []byte) Batch {
	var header [HeaderBytes]byte
	b := bytes.Join([][]byte{header[:], txns}, nil) // unlike make, it does not zero first
	binary.LittleEndian.PutUint64(b, uint64(h.Prev))
	binary.LittleEndian.PutUint64(b[8:], uint64(h.First))
	binary.LittleEndian.PutUint64(b[16:], uint64(h.Commit))
	binary.LittleEndian.PutUint64(b[24:], uint64(h.Time))
	binary.LittleEndian.PutUint32(b[32:], uint32(h.Count))
	if h.Members {
		b[36] = flagMembers
	}
	return b
}

// ParseBatch checks the header of b. The result aliases b.
func ParseBatch(b []byte) (Batch, error) {
	if len(b) < HeaderBytes || len(b) > MaxBatchBytes {
		return nil, ErrMalformed
	}
	batch := Batch(b)
	follows := batch.First() == batch.Prev()+1 ||
		batch.First() > batch.Prev() && batch.First() == FirstZxid(Epoch(batch.First()))
	if batch.Prev() < 0 || !follows || batch.Count() < 1 ||
		Epoch(batch.First()) != Epoch(batch.Last()) || batch.Commit() > batch.Prev() {
		return nil, ErrMalformed
	}
	return batch, nil
}

// Prev returns the last zxid of the preceding batch.
func (b Batch) Prev() int64 { return int64(binary.LittleEndian.Uint64(b)) }

// First returns the zxid of the first transaction.
func (b Batch) First() int64 { return int64(binary.LittleEndian.Uint64(b[8:])) }

// Last returns the zxid of the last transaction.
func (b Batch) Last() int64 { return b.First() + int64(b.Count()) - 1 }

// Commit returns a zxid that was committed when the batch was proposed.
func (b Batch) Commit() int64 { return int64(binary.LittleEndian.Uint64(b[16:])) }

// Time returns the leader's clock, in Unix milliseconds, for every transaction.
func (b Batch) Time() int64 { return int64(binary.LittleEndian.Uint64(b[24:])) }

// Count returns the number of transactions.
func (b Batch) Count() int { return int(binary.LittleEndian.Uint32(b[32:])) }

// SetsMembers reports whether the batch's only transaction sets the membership.
func (b Batch) SetsMembers() bool { return b[36]&flagMembers != 0 }
