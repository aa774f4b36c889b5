package vfs

import (
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"sync"
)

// Mem is a deterministic file system in memory that knows which of its contents
// are durable. See Crash, Kill and FailAfter.
type Mem struct {
	mu      sync.Mutex
	dirs    map[string]bool
	locked  map[string]bool
	names   map[string]*inode
	durable map[string]*inode
	pending []nameChange // the changes that lead from durable to names
	free    int64
	// capacity, if not 0, bounds the total size of the files.
	capacity int64

	ops     int
	failAt  int
	failure error
}

// nameChange is a creation (to), a removal (from) or a rename (both).
type nameChange struct {
	dir, from, to string
	node          *inode
}

func (c nameChange) apply(names map[string]*inode) {
	if c.from != "" {
		// Remove the file under any name: a crash may have lost the change that named it c.from.
		maps.DeleteFunc(names, func(_ string, n *inode) bool { return n == c.node })
	}
	if c.to != "" {
		names[c.to] = c.node
	}
}

// NewMem returns an empty file system in which only "/" and "." exist.
func NewMem() *Mem {
	return &Mem{
		dirs:    map[string]bool{"/": true, ".": true},
		locked:  map[string]bool{},
		names:   map[string]*inode{},
		durable: map[string]*inode{},
		free:    1 << 40,
	}
}

func notExist(op, name string) error { return &fs.PathError{Op: op, Path: name, Err: fs.ErrNotExist} }

// mutate counts one mutating operation and returns the failure planned for it.
func (m *Mem) mutate(op, name string) error {
	m.ops++
	if m.failure != nil && m.ops >= m.failAt {
		return &fs.PathError{Op: op, Path: name, Err: m.failure}
	}
	return nil
}

func (m *Mem) change(c nameChange) {
	c.apply(m.names)
	m.pending = append(m.pending, c)
}

// Create implements FS.
func (m *Mem) Create(name string) (File, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	name = filepath.Clean(name)
	if err := m.mutate("create", name); err != nil {
		return nil, err
	}
	dir := filepath.Dir(name)
	if !m.dirs[dir] {
		return nil, notExist("create", name)
	}
	node := m.names[name]
	if node == nil {
		node = &inode{}
		m.change(nameChange{dir: dir, to: name, node: node})
	}
	node.resize(0)
	return &memFile{fs: m, name: name, node: node, writable: true}, nil
}

// Open implements FS.
func (m *Mem) Open(name string) (File, error) { return m.open(name, false) }

// OpenWrite implements FS.
func (m *Mem) OpenWrite(name string) (File, error) { return m.open(name, true) }

func (m *Mem) open(name string, writable bool) (File, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	node := m.names[filepath.Clean(name)]
	if node == nil {
		return nil, notExist("open", name)
	}
	return &memFile{fs: m, name: name, node: node, writable: writable}, nil
}

// Remove implements FS.
func (m *Mem) Remove(name string) error { return m.move("remove", filepath.Clean(name), "") }

// Rename implements FS.
func (m *Mem) Rename(from, to string) error {
	if filepath.Dir(from) != filepath.Dir(to) {
		return &fs.PathError{Op: "rename to another folder", Path: from, Err: fs.ErrInvalid}
	}
	return m.move("rename", filepath.Clean(from), filepath.Clean(to))
}

func (m *Mem) move(op, from, to string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.mutate(op, from); err != nil {
		return err
	}
	node := m.names[from]
	if node == nil {
		return notExist(op, from)
	}
	m.change(nameChange{dir: filepath.Dir(from), from: from, to: to, node: node})
	return nil
}

// List implements FS.
func (m *Mem) List(dir string) ([]string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	dir = filepath.Clean(dir)
	if !m.dirs[dir] {
		return nil, notExist("list", dir)
	}
	var names []string
	for name := range m.names {
		if filepath.Dir(name) == dir {
			names = append(names, filepath.Base(name))
		}
	}
	for name := range m.dirs {
		if name != dir && filepath.Dir(name) == dir {
			names = append(names, filepath.Base(name))
		}
	}
	slices.Sort(names)
	return names, nil
}

// MkdirAll implements FS.
func (m *Mem) MkdirAll(dir string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for dir = filepath.Clean(dir); !m.dirs[dir]; dir = filepath.Dir(dir) {
		m.dirs[dir] = true
	}
	return nil
}

// SyncDir implements FS.
func (m *Mem) SyncDir(dir string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	dir = filepath.Clean(dir)
	if err := m.mutate("sync", dir); err != nil {
		return err
	}
	if !m.dirs[dir] {
		return notExist("sync", dir)
	}
	for _, c := range m.pending {
		if c.dir == dir {
			c.apply(m.durable)
		}
	}
	m.pending = slices.DeleteFunc(m.pending, func(c nameChange) bool { return c.dir == dir })
	return nil
}

// Lock implements FS.
func (m *Mem) Lock(dir string) (io.Closer, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	dir = filepath.Clean(dir)
	if !m.dirs[dir] {
		return nil, notExist("lock", dir)
	}
	if m.locked[dir] {
		return nil, fmt.Errorf("lock %s: %w", dir, ErrLocked)
	}
	m.locked[dir] = true
	return &memLock{fs: m, dir: dir}, nil
}

type memLock struct {
	fs  *Mem
	dir string // empty once released
}

func (l *memLock) Close() error {
	l.fs.mu.Lock()
	defer l.fs.mu.Unlock()
	delete(l.fs.locked, l.dir)
	l.dir = ""
	return nil
}

// FreeBytes implements FS. It reports 1 TiB, unless SetFreeBytes or SetCapacity was called.
func (m *Mem) FreeBytes(string) (int64, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.freeBytes(), nil
}

func (m *Mem) freeBytes() int64 {
	if m.capacity == 0 {
		return m.free
	}
	free := m.capacity
	for _, node := range m.names {
		free -= int64(len(node.data))
	}
	return max(0, free)
}
