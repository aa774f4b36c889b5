// Package fifo is a first-in, first-out queue for one goroutine. It reuses its
// memory, so a steady flow through it allocates nothing.
package fifo

// Queue keeps its items side by side. The zero value is empty.
type Queue[T any] struct {
	items []T
	head  int
	peak  int // the greatest length since the last Trim
}

// Len returns the number of items.
func (q *Queue[T]) Len() int { return len(q.items) - q.head }

// Cap returns the number of items that the queue has memory for.
func (q *Queue[T]) Cap() int { return cap(q.items) }

// Items returns the items, oldest first. The result is valid until the queue grows.
func (q *Queue[T]) Items() []T { return q.items[q.head:] }

// First returns the oldest item, in place.
func (q *Queue[T]) First() *T { return &q.items[q.head] }

// Push adds items.
func (q *Queue[T]) Push(items ...T) {
	q.compact()
	q.items = append(q.items, items...)
	q.peak = max(q.peak, q.Len())
}

// Extend adds the items that appendTo appends, and returns their number.
func (q *Queue[T]) Extend(appendTo func([]T) []T) int {
	q.compact()
	before := len(q.items)
	q.items = appendTo(q.items)
	q.peak = max(q.peak, q.Len())
	return len(q.items) - before
}

// Pop removes the oldest item.
func (q *Queue[T]) Pop() T {
	var zero T
	item := q.items[q.head]
	q.items[q.head] = zero
	q.head++
	return item
}

// Take removes the n oldest items, which should hold no pointers. The result is valid until the queue grows.
func (q *Queue[T]) Take(n int) []T {
	q.head += n
	return q.items[q.head-n : q.head : q.head]
}

// Trim gives back the memory of a burst, if the queue has needed little of it since the last Trim.
func (q *Queue[T]) Trim() {
	if cap(q.items) > 8*q.peak {
		q.items = append([]T(nil), q.Items()...)
		q.head = 0
	}
	q.peak = q.Len()
}

// compact slides the items to the front once that frees more than it copies.
func (q *Queue[T]) compact() {
	if q.head <= q.Len() {
		return
	}
	moved := copy(q.items, q.Items())
	clear(q.Items())
	q.items = q.items[:moved]
	q.head = 0
}
