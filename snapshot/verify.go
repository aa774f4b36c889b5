package snapshot

import (
	"path/filepath"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/vfs"
)

// Verify checks a file's structure and checksums, without building the state.
func Verify(fs vfs.FS, path string) (Info, error) {
	r, err := openReader(fs, path)
	if err != nil {
		return Info{}, err
	}
	defer r.file.Close()
	end, err := r.readTrailer(r.fetch)
	if err != nil {
		return Info{}, err
	}
	return Info{Name: filepath.Base(path), Zxid: end.zxid, Bytes: r.size}, nil
}

// Members returns the membership in a file. It reads and checks only the last block.
func Members(fs vfs.FS, path string) (member.Set, error) {
	r, err := openReader(fs, path)
	if err != nil {
		return member.Set{}, err
	}
	defer r.file.Close()
	end, err := r.readTrailer(func(*block) error { return nil })
	return end.members, err
}

// readTrailer returns the content of the end block. It calls check once it has each earlier block's header.
func (r *reader) readTrailer(check func(*block) error) (trailer, error) {
	var b block
	for {
		if err := r.next(&b); err != nil {
			return trailer{}, r.fault(b.offset, err)
		}
		if b.kind == endBlock {
			break
		}
		if err := check(&b); err != nil {
			return trailer{}, r.fault(b.offset, err)
		}
	}
	if err := r.unpack(&b); err != nil {
		return trailer{}, r.fault(b.offset, err)
	}
	end, err := parseTrailer(b.plain)
	if err != nil {
		return trailer{}, r.fault(b.offset, err)
	}
	return end, nil
}
