package wire

import (
	"encoding/binary"
	"fmt"

	"github.com/paddock/paddock/internal/binread"
)

// maxReplyFrameBytes leaves room for lengths and Stats beside the largest reply's content.
const maxReplyFrameBytes = 2 * MaxReplyBytes

// From longContentBytes of path and data on, a request is likely to reach 128 bytes, and so to need two for its size.
const longContentBytes = 122

// RequestEncoder is the sending half of a client's connection, after the handshake.
type RequestEncoder struct {
	Protocol Protocol
	// Acked is the id up to which the client has its replies. Native frames carry it.
	Acked int64

	frame  openFrame
	nextID int64
}

// Append appends r to dst, which must be the same buffer until Seal. In
// ZooKeeper's protocol, r and all inside it must be InZooKeeper, and a multi
// must hold no setACL.
func (e *RequestEncoder) Append(dst []byte, r *Request) []byte {
	if e.Protocol == ZooKeeper {
		dst, _ = AppendZooKeeperRequest(dst, r.ID, r)
		return dst
	}
	dst = e.assignID(dst, r.ID)
	// The size is known only afterwards, so guess its width and move the body if wrong.
	guess := 1
	if len(r.Data)+len(r.Path) >= longContentBytes {
		guess = 2
	}
	start := len(dst)
	dst = append(dst, 0, 0)[:start+guess]
	dst = AppendRequestBody(dst, r)
	size := len(dst) - start - guess
	var prefix [binary.MaxVarintLen64]byte
	width := binary.PutUvarint(prefix[:], uint64(size))
	if width != guess {
		dst = append(dst, prefix[:]...)
		copy(dst[start+width:], dst[start+guess:start+guess+size])
		dst = dst[:start+width+size]
	}
	copy(dst[start:], prefix[:width])
	return dst
}

// AppendBody is Append for a native request that AppendRequestBody has encoded.
func (e *RequestEncoder) AppendBody(dst []byte, id int64, body []byte) []byte {
	return binread.AppendBytes(e.assignID(dst, id), body)
}

// assignID gives the next request its id. Ids within a frame are consecutive, so a gap starts a new frame.
func (e *RequestEncoder) assignID(dst []byte, id int64) []byte {
	if !e.frame.hasRoom(dst) || id != e.nextID {
		dst = binary.AppendUvarint(e.frame.begin(dst), uint64(id))
		dst = binary.AppendUvarint(dst, uint64(e.Acked))
	}
	e.nextID = id
	if id != 0 {
		e.nextID++
	}
	return dst
}

// Seal makes dst ready to send.
func (e *RequestEncoder) Seal(dst []byte) { e.frame.seal(dst) }

// ReplyDecoder is the receiving half of a client's connection, after the handshake.
type ReplyDecoder struct {
	Protocol Protocol
	// Need is the number of bytes that Decode must see to go on, once it has returned 0.
	Need int

	frameLeft int
	cursor    replyCursor
}

// Decode reads one reply or event from src, and returns the bytes used, or 0 if
// more are needed. due is the operation of the oldest unanswered request;
// ZooKeeper's auth reply may overtake it.
func (d *ReplyDecoder) Decode(src []byte, due Op, r *Reply) (int, error) {
	header := 0
	if d.frameLeft == 0 {
		d.Need = lengthBytes
		if len(src) < d.Need {
			return 0, nil
		}
		length := frameLength(src)
		if length > maxReplyFrameBytes {
			return 0, fmt.Errorf("%w: a reply of %d bytes is over the limit of %d", ErrProtocol, length, maxReplyFrameBytes)
		}
		d.Need += length
		if len(src) < d.Need {
			return 0, nil
		}
		header = lengthBytes
		d.frameLeft = length
		d.cursor = replyCursor{}
	}
	in := newReader(src[header : header+d.frameLeft])
	if d.Protocol == ZooKeeper {
		in.zkReply(r, due)
		in.Take(in.Len())
	} else {
		d.cursor.decode(&in, r)
	}
	if in.Failed() {
		return 0, fmt.Errorf("%w: malformed reply to %v", ErrProtocol, r.Op)
	}
	used := header + d.frameLeft - in.Len()
	d.frameLeft = in.Len()
	return used, nil
}
