// Package mailbox carries values from any goroutine to the one that owns the mailbox.
//
// A mailbox never blocks and has no limit of its own: each user says what bounds
// it. Its lock is a leaf, so Put may be called under any other.
package mailbox

import "sync"

// Mailbox is a queue with many senders and one receiver.
type Mailbox[T any] struct {
	wake func()

	mu      sync.Mutex
	waiting []T

	taken []T // the receiver's own
}

// New returns a mailbox that calls wake, which must not block, when it is no longer empty.
func New[T any](wake func()) *Mailbox[T] { return &Mailbox[T]{wake: wake} }

// Put adds values, in order.
func (m *Mailbox[T]) Put(values ...T) {
	m.mu.Lock()
	wasEmpty := len(m.waiting) == 0
	m.waiting = append(m.waiting, values...)
	m.mu.Unlock()
	if wasEmpty && len(values) > 0 {
		m.wake()
	}
}

// Take empties the mailbox. The result is valid until the next Take.
func (m *Mailbox[T]) Take() []T {
	clear(m.taken)
	m.mu.Lock()
	m.taken, m.waiting = m.waiting, m.taken[:0]
	m.mu.Unlock()
	return m.taken
}
