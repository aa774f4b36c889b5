package wire

// PathOfRequestBody returns the Path that DecodeRequestBody would, or nil, at less cost.
func PathOfRequestBody(body []byte) []byte {
	if len(body) < 2 || Op(body[0]).spec().request&fieldPath == 0 {
		return nil
	}
	in := newReader(body[2:])
	return in.text()
}

// PeekReads looks at up to limit of the requests that Decode will take next from
// src, without decoding them, and returns how many it saw. It passes expect the
// Path of each getData and exists, so that a server can fetch their nodes together.
func (c *ServerCodec) PeekReads(src []byte, limit int, expect func(path []byte)) (seen int) {
	in := newReader(src)
	if c.Protocol == Native {
		in = newReader(src[:min(len(src), c.frameLeft)])
		for ; seen < limit && c.skip == 0; seen++ {
			body := in.text()
			if len(body) == 0 {
				break
			}
			if op := Op(body[0]); op == OpGetData || op == OpExists {
				expect(PathOfRequestBody(body))
			}
		}
		return seen
	}
	for ; seen < limit; seen++ {
		frame := newReader(in.zkBytes())
		frame.Int32() // the xid
		if frame.Failed() {
			break
		}
		if code := frame.Int32(); code == opSpecs[OpGetData].zkCode || code == opSpecs[OpExists].zkCode {
			expect(frame.zkBytes())
		}
	}
	return seen
}
