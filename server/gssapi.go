package server

import (
	"context"
	"runtime"

	"github.com/paddock/paddock/internal/kerberos"
	"github.com/paddock/paddock/internal/sasl"
	"github.com/paddock/paddock/internal/session"
)

// gssapi checks Kerberos tickets for the lanes, on at most half of the processors.
type gssapi struct {
	acceptor *kerberos.Acceptor
	steps    chan func() // has room for all that the lanes may hand over
}

func (s *Server) startGSSAPI(acceptor *kerberos.Acceptor) *gssapi {
	g := &gssapi{acceptor: acceptor, steps: make(chan func(), len(s.lanes.loops)*session.MaxGSSAPISteps)}
	for range max(runtime.GOMAXPROCS(0)/2, 1) {
		s.background.Go(func() { g.work(s.life) })
	}
	return g
}

// NewExchange implements session.GSSAPI.
func (g *gssapi) NewExchange() sasl.Stepper { return g.acceptor.NewExchange() }

// Run implements session.GSSAPI.
func (g *gssapi) Run(step func()) { g.steps <- step }

func (g *gssapi) work(ctx context.Context) {
	for {
		select {
		case step := <-g.steps:
			step()
		case <-ctx.Done():
			return
		}
	}
}
