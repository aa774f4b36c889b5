package wire

import "encoding/binary"

const lengthBytes = 4

// closeFrame fills in the length of the frame that starts at b[start].
func closeFrame(b []byte, start int) []byte {
	binary.BigEndian.PutUint32(b[start:], uint32(len(b)-start-lengthBytes))
	return b
}

func frameLength(b []byte) int { return int(binary.BigEndian.Uint32(b)) }

// frameTargetBytes is the size past which a native frame takes no more messages.
const frameTargetBytes = 32 << 10

// openFrame is the native frame that is being appended to.
type openFrame struct {
	open  bool
	start int
}

func (f *openFrame) begin(b []byte) []byte {
	b = f.seal(b)
	f.open, f.start = true, len(b)
	return appendInt32(b, 0)
}

func (f *openFrame) hasRoom(b []byte) bool { return f.open && len(b)-f.start < frameTargetBytes }

func (f *openFrame) seal(b []byte) []byte {
	if !f.open {
		return b
	}
	f.open = false
	return closeFrame(b, f.start)
}
