package snapshot

import (
	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/vfs"
)

// Members returns the membership in a file. It reads and checks only the last block.
func Members(fs vfs.FS, path string) (member.Set, error) {
	r, err := openReader(fs, path)
	if err != nil {
		return member.Set{}, err
	}
	defer r.file.Close()
	var b block
	for b.kind != endBlock {
		if err := r.next(&b); err != nil {
			return member.Set{}, r.fault(b.offset, err)
		}
	}
	if err := r.unpack(&b); err != nil {
		return member.Set{}, r.fault(b.offset, err)
	}
	end, err := parseTrailer(b.plain)
	if err != nil {
		return member.Set{}, r.fault(b.offset, err)
	}
	return end.members, nil
}
