package mailbox

import (
	"slices"
	"testing"
	"testing/synctest"
)

func TestOnlyTheFirstValueWakes(t *testing.T) {
	wakes := 0
	m := New[int](func() { wakes++ })
	m.Put()
	if wakes != 0 {
		t.Error("nothing caused a wake")
	}
	m.Put(1, 2)
	m.Put(3)
	taken := m.Take()
	m.Put(4) // must leave taken alone
	if !slices.Equal(taken, []int{1, 2, 3}) || wakes != 2 {
		t.Errorf("took %v, after %d wakes", taken, wakes)
	}
	if next := m.Take(); !slices.Equal(next, []int{4}) {
		t.Errorf("then took %v", next)
	}
}

// synctest turns a lost wake into a failure, where it would be a hang.
func TestEachSendersValuesArriveInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const senders, each = 4, 5000
		type letter struct{ sender, number int }
		woken := make(chan struct{}, senders*each)
		m := New[letter](func() { woken <- struct{}{} })
		for sender := range senders {
			go func() {
				for number := range each {
					m.Put(letter{sender, number})
				}
			}()
		}
		var next [senders]int
		for left := senders * each; left > 0; {
			<-woken
			for _, got := range m.Take() {
				if got.number != next[got.sender] {
					t.Fatalf("got %+v, want number %d", got, next[got.sender])
				}
				next[got.sender]++
				left--
			}
		}
	})
}
