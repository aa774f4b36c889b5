package fifo

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestQueueMatchesAPlainSlice(t *testing.T) {
	for seed := range uint64(50) {
		rng := rand.New(rand.NewPCG(seed, 0))
		var q Queue[int]
		var model []int
		for step := range 500 {
			items := rng.Perm(rng.IntN(8))
			var got, want []int
			switch choice := rng.IntN(6); {
			case choice == 0:
				q.Push(items...)
				model = append(model, items...)
			case choice == 1:
				got = []int{q.Extend(func(b []int) []int { return append(b, items...) })}
				want = []int{len(items)}
				model = append(model, items...)
			case choice == 2:
				q.Trim()
			case choice == 3:
				n := rng.IntN(len(model) + 1)
				got = q.Take(n)
				want = model[:n]
				model = model[n:]
			case len(model) > 0:
				first := *q.First()
				got = []int{first, q.Pop()}
				want = []int{model[0], model[0]}
				model = model[1:]
			}
			if !slices.Equal(got, want) {
				t.Fatalf("seed %d, step %d: got %v, want %v", seed, step, got, want)
			}
			if q.Len() != len(model) || !slices.Equal(q.Items(), model) {
				t.Fatalf("seed %d, step %d: the queue holds %v, want %v", seed, step, q.Items(), model)
			}
		}
	}
}

func TestSteadyFlowReusesItsMemory(t *testing.T) {
	var q Queue[int]
	q.Push(1, 2, 3)
	for i := range 10_000 {
		q.Push(i)
		q.Pop()
	}
	if q.Cap() > 16 {
		t.Errorf("four items at a time take room for %d", q.Cap())
	}
}

func TestTrimGivesBackABurstOnceItIsOver(t *testing.T) {
	var q Queue[int]
	q.Push(make([]int, 1000)...)
	q.Take(999)
	q.Trim()
	if q.Cap() < 1000 {
		t.Error("the room of a burst that may come again is gone")
	}
	q.Trim()
	if q.Cap() > 8 || q.Len() != 1 {
		t.Errorf("%d items keep room for %d", q.Len(), q.Cap())
	}
}

func TestPoppedItemsAreNotKeptAlive(t *testing.T) {
	var q Queue[*int]
	q.Push(new(int), new(int), new(int))
	q.Pop()
	q.Pop()
	q.Push() // slides the last one to the front
	q.Pop()
	if i := slices.IndexFunc(q.items[:q.Cap()], func(p *int) bool { return p != nil }); i >= 0 {
		t.Errorf("slot %d still holds a pointer", i)
	}
}
