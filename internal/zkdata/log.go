package zkdata

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/adler32"
	"io"
	"slices"
)

// A log is a header and records, padded with zeros:
//
//	| Adler-32 of the payload 8 | length 4 | payload | 0x42 |
const (
	logMagic       = "ZKLG"
	frameHeadBytes = 12
	endOfRecord    = 0x42
	txnHeadBytes   = 32
)

// logCursor is a place in a log, which ZooKeeper may still be writing.
type logCursor struct {
	file   dataFile
	offset int64 // of the next record, or 0 before the header

	// The last record read, by which a truncation shows.
	lastOffset int64
	lastHead   [frameHeadBytes]byte
}

// read passes use each payload, which is good until it returns. It stops at a record that is
// not whole. broken says why, unless that record may just be unfinished.
func (c *logCursor) read(file *io.SectionReader, use func(payload []byte) error) (broken *DamageError, err error) {
	if err := c.checkNotTruncated(file); err != nil {
		return nil, err
	}
	if c.offset == 0 {
		broken, err = c.readHeader(file)
	}
	if c.offset == 0 {
		return broken, err
	}
	size := file.Size()
	in := bufio.NewReaderSize(io.NewSectionReader(file, c.offset, size-c.offset), 64<<10)
	var head [frameHeadBytes]byte
	var body []byte
	for size-c.offset > frameHeadBytes {
		if _, err := io.ReadFull(in, head[:]); err != nil {
			return nil, err
		}
		sum := binary.BigEndian.Uint64(head[:])
		length := int64(binary.BigEndian.Uint32(head[8:]))
		if length == 0 || length >= size-c.offset-frameHeadBytes {
			break
		}
		if length > maxRecordBytes {
			return c.damage(fmt.Sprintf("a record of %d bytes is over the limit of %d", length, maxRecordBytes)), nil
		}
		body = slices.Grow(body[:0], int(length)+1)[:length+1]
		if _, err := io.ReadFull(in, body); err != nil {
			return nil, err
		}
		if body[length] != endOfRecord {
			break
		}
		if uint64(adler32.Checksum(body[:length])) != sum {
			return c.damage("the record's checksum does not match"), nil
		}
		if err := use(body[:length]); err != nil {
			return nil, c.damage(err.Error())
		}
		c.lastOffset = c.offset
		c.lastHead = head
		c.offset += frameHeadBytes + length + 1
	}
	return nil, nil
}

// readToEnd is read for a log whose end must be sound: an unfinished record is
// broken too if a whole one follows it.
func (c *logCursor) readToEnd(file *io.SectionReader, use func([]byte) error) (broken *DamageError, err error) {
	broken, err = c.read(file, use)
	if err != nil {
		return nil, err
	}
	if broken == nil {
		found, err := holdsRecord(file, c.offset+1, file.Size())
		if !found {
			return nil, err
		}
		broken = c.damage("this record is broken, and others follow it")
	}
	// A record that ZooKeeper was writing meanwhile is whole by now.
	_, err = c.read(file, use)
	if c.offset > broken.Offset {
		return nil, err
	}
	return broken, err
}

// readHeader leaves the cursor at 0 if ZooKeeper has not written the header.
func (c *logCursor) readHeader(file *io.SectionReader) (broken *DamageError, err error) {
	var head [fileHeaderBytes]byte
	if file.Size() < fileHeaderBytes {
		return nil, nil
	}
	if _, err := file.ReadAt(head[:], 0); err != nil || head == [fileHeaderBytes]byte{} {
		return nil, err
	}
	d := decoder{record: head[:]}
	d.fileHeader(logMagic)
	if d.err != nil {
		return c.damage(d.err.Error()), nil
	}
	c.offset = fileHeaderBytes
	return nil, nil
}

func (c *logCursor) checkNotTruncated(file *io.SectionReader) error {
	truncated := file.Size() < c.offset
	if !truncated && c.lastOffset > 0 {
		var head [frameHeadBytes]byte
		if _, err := file.ReadAt(head[:], c.lastOffset); err != nil {
			return err
		}
		truncated = head != c.lastHead
	}
	if truncated {
		return fmt.Errorf("ZooKeeper has truncated %s", c.file.path)
	}
	return nil
}

func (c *logCursor) damage(reason string) *DamageError {
	return &DamageError{c.file.path, c.offset, reason}
}

// holdsRecord looks for a whole record at every offset from start on.
func holdsRecord(file io.ReaderAt, start, size int64) (bool, error) {
	const stride = 64 << 10
	// Node data can hold many lookalike records, so the checksum work is bounded.
	// Running out of budget counts as finding a record.
	budget := 4 * size
	window := make([]byte, stride+frameHeadBytes)
	for ; start < size; start += stride {
		n, err := file.ReadAt(window, start)
		if err != nil && !errors.Is(err, io.EOF) {
			return false, err
		}
		if bytes.Count(window[:n], []byte{0}) == n {
			continue
		}
		for i := range min(stride, n-frameHeadBytes) {
			sum := binary.BigEndian.Uint64(window[i:])
			length := int64(binary.BigEndian.Uint32(window[i+8:]))
			payload := start + int64(i) + frameHeadBytes
			if sum == 0 || sum>>32 != 0 || length < txnHeadBytes || payload+length >= size {
				continue
			}
			var last [1]byte
			if _, err := file.ReadAt(last[:], payload+length); err != nil && !errors.Is(err, io.EOF) {
				return false, err
			}
			if last[0] != endOfRecord {
				continue
			}
			actual := adler32.New()
			if _, err := io.Copy(actual, io.NewSectionReader(file, payload, length)); err != nil {
				return false, err
			}
			budget -= length
			if budget < 0 || uint64(actual.Sum32()) == sum {
				return true, nil
			}
		}
	}
	return false, nil
}
