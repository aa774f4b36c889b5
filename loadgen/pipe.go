package loadgen

import (
	"context"
	"sync"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/wire"
)

// pipe sends many requests without waiting for each, and stops at the first failure.
type pipe struct {
	client  *client.Client
	check   func(index int, reply *wire.Reply) error
	handler client.Handler
	pending sync.WaitGroup
	replies int

	mu  sync.Mutex
	err error
}

func (p *pipe) send(ctx context.Context, request *wire.Request) {
	p.fail(ctx.Err())
	if p.failure() != nil {
		return
	}
	if p.handler == nil {
		p.handler = p.receive
	}
	p.pending.Add(1)
	if err := p.client.Submit(ctx, request, p.handler); err != nil {
		p.fail(err)
		p.pending.Done()
	}
}

func (p *pipe) receive(reply *wire.Reply, err error) {
	if err == nil {
		err = p.check(p.replies, reply)
	}
	p.replies++
	p.fail(err)
	p.pending.Done()
}

func (p *pipe) fail(err error) {
	if err == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err == nil {
		p.err = err
	}
}

func (p *pipe) failure() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.err
}

func (p *pipe) wait() error {
	p.pending.Wait()
	return p.failure()
}
