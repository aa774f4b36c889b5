package vfs

import (
	"io/fs"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
)

// sectorBytes is the unit that a disk writes whole or not at all.
const sectorBytes = 512

// Crash returns what a power cut would leave: everything synced, and a random
// share of unsynced sectors and name changes, regardless of their order. The
// result has no locks or planned failure. m is unchanged and independent of it.
func (m *Mem) Crash(rng *rand.Rand) *Mem {
	m.mu.Lock()
	defer m.mu.Unlock()
	// The extremes, nothing and everything, are as likely as any other share.
	quarters := rng.IntN(5)
	survives := func() bool { return rng.IntN(4) < quarters }

	names := maps.Clone(m.durable)
	for _, c := range m.pending {
		if survives() {
			c.apply(names)
		}
	}
	after := m.sameFolders()
	for _, name := range slices.Sorted(maps.Keys(names)) {
		data := names[name].afterCrash(rng, survives)
		after.names[name] = &inode{data: data, synced: slices.Clone(data)}
	}
	maps.Copy(after.durable, after.names)
	return after
}

func (n *inode) afterCrash(rng *rand.Rand, survives func() bool) []byte {
	size := len(n.synced)
	if grown := len(n.data) - size; grown != 0 && survives() {
		size = len(n.data)
	} else if grown > 0 && survives() {
		size += rng.IntN(grown)
	}
	data := make([]byte, size)
	copy(data, n.synced)
	end := min(n.dirtyTo, size, len(n.data))
	for from := n.dirtyFrom; from < end; {
		to := min(end, from-from%sectorBytes+sectorBytes)
		if survives() {
			copy(data[from:to], n.data[from:to])
		}
		from = to
	}
	return data
}

// Kill returns what the death of the process would leave: everything, with the
// unsynced part still unsynced. The result has no locks or planned failure. m
// is unchanged and independent of it.
func (m *Mem) Kill() *Mem {
	m.mu.Lock()
	defer m.mu.Unlock()
	copies := map[*inode]*inode{}
	copyOf := func(n *inode) *inode {
		if copies[n] == nil {
			copies[n] = &inode{slices.Clone(n.data), slices.Clone(n.synced), n.dirtyFrom, n.dirtyTo}
		}
		return copies[n]
	}
	after := m.sameFolders()
	for name, n := range m.names {
		after.names[name] = copyOf(n)
	}
	for name, n := range m.durable {
		after.durable[name] = copyOf(n)
	}
	for _, c := range m.pending {
		c.node = copyOf(c.node)
		after.pending = append(after.pending, c)
	}
	return after
}

func (m *Mem) sameFolders() *Mem {
	after := NewMem()
	maps.Copy(after.dirs, m.dirs)
	after.free = m.free
	after.capacity = m.capacity
	return after
}

// FailAfter makes the nth mutating operation from now (1 is the next) and all
// later ones fail with err. If the first to fail is a write, half of it
// happens. A nil err ends the failures.
func (m *Mem) FailAfter(n int, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.failAt = m.ops + n
	m.failure = err
}

// Ops returns the number of mutating operations attempted: writes, syncs,
// creations, renames, removals and truncations.
func (m *Mem) Ops() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.ops
}

// SetFreeBytes sets what FreeBytes reports. It does not limit writes.
func (m *Mem) SetFreeBytes(n int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.free = n
}

// SetCapacity makes a write fail with ENOSPC if the files would then be larger than n bytes in all.
func (m *Mem) SetCapacity(n int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.capacity = n
}

// FlipByte inverts one byte of a file, on the disk too.
func (m *Mem) FlipByte(name string, offset int64) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	n := m.names[filepath.Clean(name)]
	if n == nil {
		return notExist("flip", name)
	}
	if offset < 0 || offset >= int64(len(n.data)) {
		return &fs.PathError{Op: "flip", Path: name, Err: fs.ErrInvalid}
	}
	n.data[offset] ^= 0xff
	if offset < int64(len(n.synced)) {
		n.synced[offset] ^= 0xff
	}
	return nil
}
