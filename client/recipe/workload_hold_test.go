package recipe

import (
	"context"
	"errors"
	"strconv"
	"sync"

	"github.com/paddock/paddock/client"
)

// room checks that those who believe that they hold something could all be right.
type room struct {
	capacity  int
	mu        sync.Mutex
	inside    map[*Hold]int // by weight
	lastToken int64         // of any holder
	lastWhole int64         // of one who filled the room
}

func (r *room) enter(a *actor, hold *Hold, weight int) (leave func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	used := weight
	for other, otherWeight := range r.inside {
		if other.Context().Err() == nil {
			used += otherWeight
		}
	}
	if hold.Context().Err() != nil { // looked at last, so it held while the others did
		return func() {}
	}
	if used > r.capacity {
		a.t.Errorf("%s makes %d where there is room for %d", a.name, used, r.capacity)
	}
	whole := weight == r.capacity
	if hold.Token() <= r.lastWhole || whole && hold.Token() <= r.lastToken {
		a.t.Errorf("%s has token %d after %d", a.name, hold.Token(), r.lastToken)
	}
	r.lastToken = max(r.lastToken, hold.Token())
	if whole {
		r.lastWhole = hold.Token()
	}
	if r.inside == nil {
		r.inside = map[*Hold]int{}
	}
	r.inside[hold] = weight
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.inside, hold)
	}
}

// visit acquires, works and releases.
func (r *room) visit(ctx context.Context, a *actor, weight int, acquire func(context.Context) (*Hold, error), work func(*Hold) error) error {
	waiting, cancel := a.impatient(ctx)
	hold, err := acquire(waiting)
	cancel()
	if err != nil {
		return err
	}
	leave := r.enter(a, hold, weight)
	err = work(hold)
	leave()
	return errors.Join(err, hold.Release(ctx))
}

// linger stays for a round trip, or for as long as it takes to expire.
func (a *actor) linger(*Hold) error {
	a.mayExpire()
	return a.confirmSession()
}

// fencedIncrement reads, may pause, and writes without a version, so only the
// fence keeps the value equal to the number of writes. It writes through a
// client that stays connected, as a paused holder's other connections would.
func (a *actor) fencedIncrement(node string) func(*Hold) error {
	return func(hold *Hold) error {
		p := place{client: a.c}
		if err := p.createOnce(a.ctx, node); err != nil {
			return err
		}
		was, err := p.get(a.ctx, node)
		if err != nil {
			return err
		}
		value, _ := strconv.Atoi(string(was.Data))
		if value != int(was.Stat.Version) {
			a.t.Errorf("%s is %d after %d increments", node, value, was.Stat.Version)
		}
		expired := a.mayExpire()
		_, err = a.witness.Multi(a.ctx, hold.Fence(), client.SetOp(node, []byte(strconv.Itoa(value+1)), client.AnyVersion))
		if expired && err == nil {
			a.t.Errorf("%s wrote after its session had expired", a.name)
		}
		if p.interrupted(a.ctx, err) {
			return nil
		}
		return err
	}
}

func mutexWorkload(w *chaos) {
	r := &room{capacity: 1}
	w.spawn("mutex", 3, func(ctx context.Context, a *actor) error {
		return r.visit(ctx, a, 1, NewMutex(a.c, "/mutex").Lock, a.fencedIncrement("/mutex-sum"))
	})
}

func rwMutexWorkload(w *chaos) {
	r := &room{capacity: 100}
	w.spawn("writer", 2, func(ctx context.Context, a *actor) error {
		return r.visit(ctx, a, r.capacity, NewRWMutex(a.c, "/rw").Lock, a.fencedIncrement("/rw-sum"))
	})
	w.spawn("reader", 2, func(ctx context.Context, a *actor) error {
		return r.visit(ctx, a, 1, NewRWMutex(a.c, "/rw").RLock, a.linger)
	})
}

func semaphoreWorkload(w *chaos) {
	r := &room{capacity: 2}
	w.spawn("semaphore", 4, func(ctx context.Context, a *actor) error {
		return r.visit(ctx, a, 1, NewSemaphore(a.c, "/semaphore", r.capacity).Acquire, func(hold *Hold) error {
			for range 8 { // longer than an acquisition, so that the permits run out
				if err := a.linger(hold); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

func electionWorkload(w *chaos) {
	r := &room{capacity: 1}
	w.spawn("candidate", 2, func(ctx context.Context, a *actor) error {
		election := NewElection(a.c, "/election")
		campaign := func(ctx context.Context) (*Hold, error) { return election.Campaign(ctx, a.name) }
		return r.visit(ctx, a, 1, campaign, func(hold *Hold) error {
			leader, err := election.Leader(ctx)
			if err != nil {
				return err
			}
			if want := (Leader{a.name, hold.Token()}); leader != want && hold.Context().Err() == nil {
				a.t.Errorf("%v leads, and sees %v", want, leader)
			}
			return a.fencedIncrement("/election-sum")(hold)
		})
	})
}
