package wire

import "encoding/binary"

// PathOfRequestBody returns the Path that DecodeRequestBody would, or nil, at less cost.
func PathOfRequestBody(body []byte) []byte {
	if len(body) < 2 || Op(body[0]).spec().request&fieldPath == 0 {
		return nil
	}
	path, _ := cutText(body[2:])
	return path
}

// cutText splits a native string off b, or returns nil for both.
func cutText(b []byte) (text, rest []byte) {
	if len(b) > 0 && b[0] < 0x80 && int(b[0]) < len(b) {
		end := 1 + int(b[0])
		return b[1:end:end], b[end:]
	}
	size, prefix := binary.Uvarint(b)
	if prefix <= 0 || size > uint64(len(b)-prefix) {
		return nil, nil
	}
	end := prefix + int(size)
	return b[prefix:end:end], b[end:]
}

// cutZKBytes splits a ZooKeeper string or frame off b, or returns nil for both.
func cutZKBytes(b []byte) (text, rest []byte) {
	if len(b) < lengthBytes || uint(frameLength(b)) > uint(len(b)-lengthBytes) {
		return nil, nil
	}
	end := lengthBytes + frameLength(b)
	return b[lengthBytes:end:end], b[end:]
}

// PeekReads looks at up to limit of the requests that Decode will take next from
// src, without decoding them, and returns how many it saw. It passes expect the
// Path of each getData and exists, so that a server can fetch their nodes together.
func (c *ServerCodec) PeekReads(src []byte, limit int, expect func(path []byte)) (seen int) {
	if c.Protocol == ZooKeeper {
		return peekZKReads(src, limit, expect)
	}
	var body []byte
	for src = src[:min(len(src), c.frameLeft)]; seen < limit && c.skip == 0; seen++ {
		body, src = cutText(src)
		if len(body) == 0 {
			break
		}
		if op := Op(body[0]); op == OpGetData || op == OpExists {
			expect(PathOfRequestBody(body))
		}
	}
	return seen
}

func peekZKReads(src []byte, limit int, expect func(path []byte)) (seen int) {
	const xidBytes, headerBytes = 4, 8
	var frame []byte
	for ; seen < limit; seen++ {
		frame, src = cutZKBytes(src)
		if len(frame) < headerBytes {
			break
		}
		code := int32(binary.BigEndian.Uint32(frame[xidBytes:]))
		if code == opSpecs[OpGetData].zkCode || code == opSpecs[OpExists].zkCode {
			path, _ := cutZKBytes(frame[headerBytes:])
			expect(path)
		}
	}
	return seen
}
