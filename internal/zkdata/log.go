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

// readLog passes use each payload, which is good until it returns. A record that
// was never finished ends the file, unless a whole one follows: that is damage.
func readLog(path string, file io.ReaderAt, size int64, use func(payload []byte) error) error {
	in := bufio.NewReaderSize(io.NewSectionReader(file, 0, size), 64<<10)
	var head [fileHeaderBytes]byte
	var body []byte
	offset := int64(0)
	if size >= fileHeaderBytes {
		if _, err := io.ReadFull(in, head[:]); err != nil {
			return err
		}
	}
	if head != [fileHeaderBytes]byte{} {
		d := decoder{record: head[:]}
		d.fileHeader(logMagic)
		if d.err != nil {
			return &DamageError{path, 0, d.err.Error()}
		}
		offset = fileHeaderBytes
	}
	for offset > 0 && size-offset > frameHeadBytes {
		if _, err := io.ReadFull(in, head[:frameHeadBytes]); err != nil {
			return err
		}
		sum := binary.BigEndian.Uint64(head[:])
		length := int64(binary.BigEndian.Uint32(head[8:]))
		if length == 0 || length >= size-offset-frameHeadBytes {
			break
		}
		if length > maxRecordBytes {
			reason := fmt.Sprintf("a record of %d bytes is over the limit of %d", length, maxRecordBytes)
			return &DamageError{path, offset, reason}
		}
		body = slices.Grow(body[:0], int(length)+1)[:length+1]
		if _, err := io.ReadFull(in, body); err != nil {
			return err
		}
		if body[length] != endOfRecord {
			break
		}
		if uint64(adler32.Checksum(body[:length])) != sum {
			return &DamageError{path, offset, "the record's checksum does not match"}
		}
		if err := use(body[:length]); err != nil {
			return &DamageError{path, offset, err.Error()}
		}
		offset += frameHeadBytes + length + 1
	}
	found, err := holdsRecord(file, offset+1, size)
	if found {
		return &DamageError{path, offset, "this record is broken, and others follow it"}
	}
	return err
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
