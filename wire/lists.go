package wire

import "unsafe"

// maxListBytes bounds the memory of all the lists in one decoded message. An item
// can take 24 times more in memory than on the wire. The widest listing that a
// server sends fits.
const maxListBytes = 4 * MaxReplyBytes

// reserve makes room in list for the n items that follow, each of at least
// wireBytes, and returns n. If the message is too short for them, or they would
// take more than maxListBytes, it fails r and returns 0.
func reserve[T []byte | Identity | Entry | Watch](r *reader, list *[]T, n, wireBytes int) int {
	var item T
	if n <= 0 || !r.chargeList(n, wireBytes, int(unsafe.Sizeof(item))) {
		return 0
	}
	if need := len(*list) + n; need > cap(*list) {
		*list = append(make([]T, 0, need), *list...) // slices.Grow takes twice this under the race detector
	}
	return n
}

// chargeList counts n items against the message's length and against maxListBytes, and reports whether they fit.
func (r *reader) chargeList(n, wireBytes, memoryBytes int) bool {
	r.listBytes += n * memoryBytes
	if n > r.Len()/wireBytes || r.listBytes > maxListBytes {
		r.Fail()
	}
	return !r.Failed()
}
