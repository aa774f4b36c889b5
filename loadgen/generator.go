package loadgen

import (
	"math"

	"github.com/paddock/paddock/wire"
)

// creations are the znodes that one connection has made: serials from deleted to created.
type creations struct{ writer, deleted, created uint64 }

// generator makes one connection's requests, which depend only on the seed and its number.
type generator struct {
	creations
	names   names
	bounds  kindBounds
	random  uint64
	keys    uint64
	logKeys float64 // 0 for uniform keys
	stamp   uint64
	value   []byte
	request wire.Request
}

func newGenerator(d *Dataset, load *Load, number int, writer uint64) generator {
	g := generator{
		creations: creations{writer: writer},
		names:     newNames(d.root, d.data),
		bounds:    load.Mix.bounds(),
		random:    scramble(scramble(load.Seed) + uint64(number)),
		keys:      uint64(d.data.Keys),
		stamp:     writer << (4 * serialDigits),
		value:     make([]byte, d.data.ValueSize),
		request:   wire.Request{Version: wire.AnyVersion},
	}
	if load.Distribution == Zipf {
		g.logKeys = math.Log(float64(d.data.Keys) + 1)
	}
	return g
}

func (g *generator) pick() (kind, uint32) {
	g.random += goldenRatio
	random := scramble(g.random)
	k := g.bounds.pick(uint32(random))
	high := random >> 32
	if g.logKeys == 0 {
		return k, uint32(high * g.keys >> 32)
	}
	// Inverting the continuous form of Zipf's law needs no table.
	rank := uint64(math.Exp(float64(high) / (1 << 32) * g.logKeys))
	return k, uint32(min(rank, g.keys) - 1)
}

// next fills g.request.
func (g *generator) next() (kind, uint32) {
	k, key := g.pick()
	if k == kindDelete && g.deleted == g.created {
		k = kindCreate
	}
	r := &g.request
	r.Flags, r.Data = 0, nil
	switch k {
	case kindGet:
		r.Op, r.Path = wire.OpGetData, g.names.key(key)
	case kindExists:
		r.Op = wire.OpExists
		r.Path = g.names.key(key)
		r.Flags = wire.FlagStat
	case kindChildren:
		r.Op, r.Path = wire.OpGetChildren, g.names.parent(key/g.names.fanout)
	case kindSet:
		r.Op = wire.OpSetData
		r.Path = g.names.key(key)
		r.Data = g.newValue(key)
	case kindCreate:
		r.Op = wire.OpCreate
		r.Path = g.names.created(g.writer, g.created)
		r.Data = g.newValue(key)
		g.created++
	case kindDelete:
		r.Op, r.Path = wire.OpDelete, g.names.created(g.writer, g.deleted)
		g.deleted++
	}
	return k, key
}

func (g *generator) newValue(key uint32) []byte {
	g.stamp++
	fillValue(g.value, key, g.stamp)
	return g.value
}
