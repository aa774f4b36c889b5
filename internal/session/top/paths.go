package top

import (
	"net/netip"

	"github.com/paddock/paddock/wire"
)

// minSamples keeps chance from naming one of a million equally quiet paths as busy.
const minSamples = 4

// pathTally adds up samples by path.
type pathTally map[string]*pathSum

type pathSum struct {
	reads, writes float64
	samples       int
	isEstimate    bool
	// from is the majority's host, by Boyer and Moore's vote, and lead its margin.
	from netip.Addr
	lead float64
}

func (c *Census) tallyPaths(paths, parents pathTally) {
	for _, kept := range c.samples {
		start := int32(0)
		for _, s := range kept.all {
			path := kept.paths[start:s.pathEnd]
			start = s.pathEnd
			paths.add(path, s, c.seconds)
			if len(path) > 1 && path[0] == '/' {
				parent, _ := wire.SplitPath(path)
				parents.add(parent, s, c.seconds)
			}
		}
	}
}

func (t pathTally) add(path []byte, s sample, seconds float64) {
	sum := t[string(path)]
	if sum == nil {
		sum = new(pathSum)
		t[string(path)] = sum
	}
	rate := float64(s.weight) / seconds
	if s.isWrite {
		sum.writes += rate
	} else {
		sum.reads += rate
	}
	sum.samples++
	sum.isEstimate = sum.isEstimate || s.weight > 1
	switch {
	case s.client == sum.from:
		sum.lead += rate
	case rate > sum.lead:
		sum.from = s.client
		sum.lead = rate - sum.lead
	default:
		sum.lead -= rate
	}
}

func (t pathTally) rows() (rows []Path) {
	for path, sum := range t {
		if !sum.isEstimate || sum.samples >= minSamples {
			rows = append(rows, Path{path, sum.reads, sum.writes, sum.from.String()})
		}
	}
	return rows
}
