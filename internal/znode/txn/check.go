package txn

import "fmt"

// Check decodes every transaction of b, so that a server acknowledges nothing
// that it could not apply. It uses scratch for each in turn.
func (b Batch) Check(scratch *Txn) error {
	if flags := b[36]; flags&^flagMembers != 0 {
		return fmt.Errorf("%w: it has the unknown flags %#x", ErrMalformed, flags)
	}
	if b.SetsMembers() && b.Count() != 1 {
		return fmt.Errorf("%w: its membership is not alone", ErrMalformed)
	}
	cursor := b.Txns()
	for cursor.Next(scratch) {
		if b.SetsMembers() != (scratch.Kind == SetMembers) {
			return fmt.Errorf("%w: its header is wrong about the membership", ErrMalformed)
		}
	}
	return cursor.Err()
}
