package wire

import (
	"encoding/binary"
	"fmt"
)

// maxRequestID leaves the ids of a frame room to rise without overflow.
const maxRequestID = 1 << 62

// ServerCodec is the server's end of one connection, after the handshake.
type ServerCodec struct {
	Protocol        Protocol
	MaxRequestBytes int

	// Acked is the id up to which a native client has its replies.
	Acked int64
	// Need is the number of bytes that Decode must see to go on, once it has
	// returned no request.
	Need int

	frameLeft int // undecoded bytes of the native frame
	skip      int // of those, what remains of a refused request
	nextID    int64

	frame  openFrame
	cursor replyCursor
}

// Decode reads from src and returns how many bytes it used, and whether they
// completed a request in r. A fault that the connection survives is a request
// with a Refusal.
func (c *ServerCodec) Decode(src []byte, r *Request) (n int, ok bool, err error) {
	c.Need = 0
	if c.Protocol == Native {
		return c.decodeNative(src, r)
	}
	if len(src) < lengthBytes {
		return 0, false, nil
	}
	length := frameLength(src)
	if length > c.MaxRequestBytes {
		const format = "%w: a request of %d bytes is over the limit of %d (jute.maxbuffer)"
		return 0, false, fmt.Errorf(format, ErrProtocol, length, c.MaxRequestBytes)
	}
	n = lengthBytes + length
	if len(src) < n {
		c.Need = n
		return 0, false, nil
	}
	if !decodeZKRequest(src[lengthBytes:n], r) {
		return 0, false, fmt.Errorf("%w: a request of %d bytes has no header", ErrProtocol, length)
	}
	return n, true, nil
}

// decodeNative takes requests out of a frame as they arrive, so a frame's size costs no memory:
//
//	| length 4 | first id | acked id | size, request | size, request | …
func (c *ServerCodec) decodeNative(src []byte, r *Request) (int, bool, error) {
	n := min(c.skip, len(src))
	c.skip -= n
	c.frameLeft -= n
	if c.skip > 0 {
		return n, false, nil
	}
	for c.frameLeft == 0 {
		if len(src)-n < lengthBytes {
			return n, false, nil
		}
		length := frameLength(src[n:])
		rest := src[n+lengthBytes:]
		in := newReader(rest[:min(len(rest), length)])
		available := in.Len()
		first, acked := in.Uvarint(), in.Uvarint()
		if in.Failed() && available < min(length, 2*binary.MaxVarintLen64) {
			return n, false, nil
		}
		if in.Failed() || first > maxRequestID || acked > maxRequestID {
			return n, false, fmt.Errorf("%w: malformed frame header", ErrProtocol)
		}
		header := available - in.Len()
		c.nextID = int64(first)
		c.Acked = int64(acked)
		c.frameLeft = length - header
		n += lengthBytes + header
	}
	rest := src[n:min(len(src), n+c.frameLeft)]
	size, prefix := binary.Uvarint(rest)
	if prefix == 0 && len(rest) < min(c.frameLeft, binary.MaxVarintLen64) {
		return n, false, nil
	}
	if prefix <= 0 || size > uint64(c.frameLeft-prefix) {
		return n, false, fmt.Errorf("%w: a request overruns its frame", ErrProtocol)
	}
	used := prefix + int(size)
	switch {
	case int(size) > c.MaxRequestBytes:
		r.reset()
		r.Refusal = ErrTooLarge
		c.skip = int(size)
		used = prefix
	case len(rest) < used:
		c.Need = used
		return n, false, nil
	default:
		DecodeRequestBody(rest[prefix:used], r)
	}
	c.frameLeft -= used
	r.ID = c.nextID
	if c.nextID != 0 {
		c.nextID++
	}
	return n + used, true, nil
}

// AppendReply appends r to dst, which must be the same buffer until Seal.
func (c *ServerCodec) AppendReply(dst []byte, r *Reply) []byte {
	if c.Protocol == ZooKeeper {
		return appendZKReply(dst, r)
	}
	if !c.frame.hasRoom(dst) {
		dst = c.frame.begin(dst)
		c.cursor = replyCursor{}
	}
	return c.cursor.append(dst, r)
}

// Seal makes dst ready to send.
func (c *ServerCodec) Seal(dst []byte) { c.frame.seal(dst) }
