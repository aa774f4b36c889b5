package top

import (
	"math/rand/v2"
	"net/netip"

	"github.com/paddock/paddock/wire"
)

const (
	// A period aims at plannedSamples. Past that, each extraSamples halve the rate,
	// so a sudden load adds samples only as its logarithm.
	plannedSamples = 2048
	extraSamples   = 512
	maxPathBytes   = 512
)

// sample is a request that stands for weight of them.
type sample struct {
	client  netip.Addr
	weight  int64
	pathEnd int32
	isWrite bool
}

// samples only grow, so a copy of this struct may be read on another goroutine.
type samples struct {
	all   []sample
	paths []byte
}

// sampler picks one request in stride, at random, so that it cannot fall in step with a client's pattern.
type sampler struct {
	random *rand.Rand
	left   int64 // requests until the next sample
	weight int64 // of that sample
	stride int64

	taken, seen int64 // in this period
}

func (s *sampler) restart() {
	s.stride = 1 + s.seen/plannedSamples
	s.taken = 0
	s.seen = 0
	s.draw()
}

func (s *sampler) advance() {
	s.taken++
	s.seen += s.weight
	if s.taken > plannedSamples && s.taken%extraSamples == 0 {
		s.stride *= 2
	}
	s.draw()
}

func (s *sampler) draw() {
	s.weight = s.stride
	s.left = 1 + s.random.Int64N(2*s.stride-1)
}

// IsSampleDue counts a request, and reports whether the caller must pass it to Sample.
func (m *Meter) IsSampleDue() bool {
	m.sampler.left--
	return m.sampler.left == 0
}

// Sample keeps a request's path. That of a multi is the path of one of its operations.
func (m *Meter) Sample(req *wire.Request, client netip.Addr) {
	weight := m.sampler.weight
	m.sampler.advance()
	path := req.Path
	if len(req.Ops) > 0 {
		path = req.Ops[m.sampler.random.IntN(len(req.Ops))].Path
	}
	if len(path) == 0 {
		return
	}
	s := &m.current.samples
	s.paths = append(s.paths, path[:min(len(path), maxPathBytes)]...)
	if len(path) > maxPathBytes {
		s.paths = append(s.paths, "…"...)
	}
	s.all = append(s.all, sample{client, weight, int32(len(s.paths)), req.Op.IsWrite()})
}
