package peer

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// After the handshake each direction is a series of frames.
//
//	frame | length 28 bits, kind 4 bits | bytes… |
//
// The first release knows only whole messages, whose kind is 0. The other kinds
// are sent only by SendPaced, and in answer to it.
type frameKind uint32

const (
	wholeFrame    frameKind = iota
	partFrame               // of a message; other frames may come between its parts
	lastPartFrame           // completes that message
	markFrame               // asks for a receipt, and is empty
	receiptFrame            // says that the oldest unanswered mark has been read, and is empty
)

const (
	frameHeaderBytes = 4
	lengthBits       = 28
)

const _ = uint(1<<lengthBits - 1 - maxMessageBytes)

const (
	readBufferBytes = 64 << 10
	minReadBytes    = 4 << 10
	// The reader allocates at most this much on the strength of an announced length.
	// Beyond it, the buffer grows only as bytes arrive.
	trustedLengthBytes = 1 << 20
)

var errBadFrame = errors.New("malformed frame")

func appendFrameHeader(b []byte, kind frameKind, length int) []byte {
	return binary.LittleEndian.AppendUint32(b, uint32(kind)<<lengthBits|uint32(length))
}

// arrivals are what one read has completed.
type arrivals struct {
	messages        [][]byte
	marks, receipts int
}

// inbox splits a stream into messages. It gives away the front of its buffer
// and never reuses it, so whole messages need no copy.
type inbox struct {
	buf  []byte // the unfinished frame, with free space behind it
	need int    // its size with the header, once known

	parts     [][]byte
	partBytes int
}

// space returns where the next bytes go.
func (in *inbox) space() []byte {
	have := len(in.buf)
	believed := min(in.need, max(trustedLengthBytes, 4*have))
	size := max(readBufferBytes, believed+minReadBytes)
	fits := in.need > 0 && in.need <= cap(in.buf)
	nearlyFull := cap(in.buf)-have < minReadBytes
	mayDouble := in.need > 0 && size >= 2*cap(in.buf)
	if !fits && (nearlyFull || mayDouble) {
		in.buf = append(make([]byte, 0, size), in.buf...)
	}
	return in.buf[have:cap(in.buf)]
}

// received takes in n bytes of space.
func (in *inbox) received(n int) (got arrivals, err error) {
	in.buf = in.buf[:len(in.buf)+n]
	for len(in.buf) >= frameHeaderBytes {
		header := binary.LittleEndian.Uint32(in.buf)
		kind := frameKind(header >> lengthBits)
		length := int(header & (1<<lengthBits - 1))
		if err := in.check(kind, length); err != nil {
			return got, err
		}
		in.need = frameHeaderBytes + length
		if len(in.buf) < in.need {
			break
		}
		in.take(kind, in.buf[frameHeaderBytes:in.need:in.need], &got)
		in.buf = in.buf[in.need:]
		in.need = 0
	}
	return got, nil
}

func (in *inbox) check(kind frameKind, length int) error {
	isPart := kind == partFrame || kind == lastPartFrame
	switch {
	case kind > receiptFrame, kind >= markFrame && length > 0, isPart && length == 0:
		return fmt.Errorf("%w: kind %d, %d bytes", errBadFrame, kind, length)
	case isPart:
		length += in.partBytes
	}
	if length > maxMessageBytes {
		return fmt.Errorf("%w: %d bytes", errTooLarge, length)
	}
	return nil
}

func (in *inbox) take(kind frameKind, bytes []byte, got *arrivals) {
	switch kind {
	case wholeFrame:
		got.messages = append(got.messages, bytes)
	case partFrame:
		in.parts = append(in.parts, bytes)
		in.partBytes += len(bytes)
	case lastPartFrame:
		got.messages = append(got.messages, slices.Concat(append(in.parts, bytes)...))
		in.parts, in.partBytes = nil, 0
	case markFrame:
		got.marks++
	case receiptFrame:
		got.receipts++
	}
}
