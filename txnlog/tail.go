package txnlog

import (
	"bytes"
	"encoding/binary"

	"github.com/paddock/paddock/internal/znode/txn"
)

// ending says what follows the last whole batch of the newest segment.
type ending uint8

const (
	whole    ending = iota // no trace of another write
	doubtful               // a write that was either torn, or synced and then damaged
	cutShort               // a write within which the file ends, so that it was never synced
)

// checkTail verifies that no later frame says that what follows the walk was synced.
func (c *cursor) checkTail() (ending, error) {
	switch c.stopped {
	case kindClosed:
		return whole, nil
	case kindContinued:
		return whole, c.damage("the segment that follows this one is missing")
	}
	found, err := c.findBareBatch()
	if err != nil {
		return whole, err
	}
	salt := binary.LittleEndian.AppendUint64(nil, c.segment.salt)
	for offset := c.offset; ; offset += scanChunkBytes {
		window, err := c.peek(offset, scanChunkBytes+frameBytes)
		if len(window) == 0 {
			return found, err
		}
		for i := 0; ; i++ {
			skip := bytes.Index(window[i:], salt)
			if skip < 0 {
				break
			}
			i += skip
			at := offset + int64(i)
			f, valid := decodeFrame(window[i:], c.segment.salt, at)
			if valid && f.synced > c.offset {
				return whole, c.damage("bad frame in data that was synced up to offset %d", f.synced)
			}
			found = max(found, doubtful)
			// Only the first bad frame and the valid ones behind it are sure to be of one write.
			sameWrite := valid || at == c.offset
			if sameWrite && at+frameBytes+int64(f.length) > c.limit {
				found = cutShort
			}
		}
	}
}

// findBareBatch looks for the next batch behind a frame so damaged that a search for its salt would miss it.
func (c *cursor) findBareBatch() (ending, error) {
	header, err := c.peek(c.offset+frameBytes, txn.HeaderBytes)
	if b, malformed := txn.ParseBatch(header); malformed == nil && b.Prev() == c.zxid {
		return doubtful, err
	}
	return whole, err
}
