package zkdata

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"
)

// snappyReader reads snappy-java's stream, which is not the standard framing:
//
//	| 0x82 "SNAPPY" 0 | version 4 | least version 4 | length 4, raw block | …
type snappyReader struct {
	source               io.Reader
	block, plain, unread []byte
}

const (
	snappyMagic = "\x82SNAPPY\x00"
	// ZooKeeper writes blocks of 32 KiB.
	maxSnappyBlockBytes = 4 << 20
)

var errSnappyBlock = errors.New("a snappy block has an impossible size")

func newSnappyReader(source io.Reader) (io.Reader, error) {
	var header [16]byte
	if _, err := io.ReadFull(source, header[:]); err != nil {
		return nil, err
	}
	if string(header[:len(snappyMagic)]) != snappyMagic {
		return nil, errors.New("it does not start as a snappy stream")
	}
	return &snappyReader{source: source}, nil
}

func (r *snappyReader) Read(p []byte) (int, error) {
	for len(r.unread) == 0 {
		if err := r.nextBlock(); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *snappyReader) nextBlock() (err error) {
	var length [4]byte
	if _, err := io.ReadFull(r.source, length[:]); err != nil {
		return err
	}
	n := int(binary.BigEndian.Uint32(length[:]))
	if n > maxSnappyBlockBytes {
		return errSnappyBlock
	}
	r.block = slices.Grow(r.block[:0], n)[:n]
	if _, err := io.ReadFull(r.source, r.block); errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	} else if err != nil {
		return err
	}
	if size, err := s2.DecodedLen(r.block); err != nil || size > maxSnappyBlockBytes {
		return errSnappyBlock
	}
	r.plain, err = s2.Decode(r.plain, r.block)
	r.unread = r.plain
	return err
}
