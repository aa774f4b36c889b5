package snapshot

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"

	"github.com/paddock/paddock/internal/binread"
	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
)

// Load returns the state in a file, having checked its checksums and digest.
// The file may be a pipe. The caller closes the state.
func Load(fs vfs.FS, path string) (*state.State, error) {
	r, err := openReader(fs, path)
	if err != nil {
		return nil, err
	}
	return r.load()
}

// LoadFrom is Load for a stream, which errors call name.
func LoadFrom(in io.Reader, name string) (*state.State, error) {
	r, err := newReader(vfs.NewPipe(io.NopCloser(in)), name)
	if err != nil {
		return nil, err
	}
	return r.load()
}

func (r *reader) load() (*state.State, error) {
	defer r.file.Close()
	l := loader{builder: state.NewBuilder(), fileBytes: r.size}
	defer l.builder.Close()
	if err := r.each(l.use); err != nil {
		if l.state != nil {
			l.state.Close()
		}
		return nil, err
	}
	return l.state, nil
}

type loader struct {
	builder   *state.Builder
	fileBytes int64
	zxid      int64 // S, then the end of the window so far
	txn       txn.Txn
	state     *state.State
}

func (l *loader) use(b *block) error {
	plain := b.plain
	switch b.kind {
	case startBlock:
		in := binread.New(plain)
		l.zxid = in.Varint()
		// The count is only a hint. A damaged one must not reserve memory beyond the file's size.
		l.builder.Reserve(int(min(in.Varint(), l.fileBytes)))
		if in.Failed() {
			return errMalformed
		}
		return nil
	case nodeBlock:
		return loadNodes(l.builder, b.nodes)
	case sessionBlock:
		return loadSessions(l.builder, plain)
	case windowBlock:
		return l.replay(plain)
	}
	return l.finish(plain)
}

// replay applies the window's changes to nodes. The sessions and members are already as of its end.
func (l *loader) replay(plain []byte) error {
	return eachBatch(plain, func(batch txn.Batch) error {
		if batch.Prev() != l.zxid {
			return fmt.Errorf("a batch follows zxid %#x, but the window is at %#x", batch.Prev(), l.zxid)
		}
		cursor := batch.Txns()
		for t := &l.txn; cursor.Next(t); {
			for i := range t.Changes {
				l.builder.Replay(&t.Changes[i], t.Zxid, t.Time)
			}
		}
		l.zxid = batch.Last()
		return cursor.Err()
	})
}

func (l *loader) finish(plain []byte) error {
	end, err := parseTrailer(plain)
	if err != nil {
		return err
	}
	if l.zxid != end.zxid {
		return fmt.Errorf("the window ends at zxid %#x, not %#x", l.zxid, end.zxid)
	}
	if s := l.builder.State(); s.Digest() != end.digest || int64(s.Tree.Len()) != end.nodes {
		return fmt.Errorf("it loads as %d nodes with digest %016x, but was written as %d with digest %016x",
			s.Tree.Len(), s.Digest(), end.nodes, end.digest)
	}
	l.builder.SetMembers(end.members)
	l.state, err = l.builder.Finish(end.zxid)
	return err
}

// LoadNewest loads the newest sound snapshot in dir, and renames the damaged
// ones it passed over so that nothing counts them again. With no snapshot at
// all it returns a new state. If none loads, or one cannot be read or
// has another format version, it fails and renames nothing.
func LoadNewest(fs vfs.FS, dir string, logger *slog.Logger) (*state.State, error) {
	all, err := List(fs, dir)
	if err != nil {
		return nil, err
	}
	if len(all) == 0 {
		return state.New(), nil
	}
	var faults []error
	for i, info := range all {
		s, err := loadNamed(fs, dir, info)
		if errors.Is(err, ErrDamaged) {
			logger.Warn("skipping a damaged snapshot", "error", err)
			faults = append(faults, err)
			continue
		}
		if err != nil {
			return nil, err
		}
		if err := setAside(fs, dir, all[:i]); err != nil {
			s.Close()
			return nil, err
		}
		return s, nil
	}
	return nil, fmt.Errorf("no snapshot in %s can be loaded: %w", dir, errors.Join(faults...))
}

func loadNamed(fs vfs.FS, dir string, info Info) (*state.State, error) {
	path := filepath.Join(dir, info.Name)
	s, err := Load(fs, path)
	if err == nil && s.Zxid != info.Zxid {
		s.Close()
		return nil, fmt.Errorf("snapshot %s is %w: it holds zxid %#x, against its name", path, ErrDamaged, s.Zxid)
	}
	return s, err
}

func eachBatch(plain []byte, use func(txn.Batch) error) error {
	for in := binread.New(plain); in.Len() > 0; {
		batch, err := txn.ParseBatch(in.Bytes())
		if err == nil {
			err = use(batch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
