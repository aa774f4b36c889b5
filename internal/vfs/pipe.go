package vfs

import (
	"errors"
	"io"
)

// ErrPipe refuses what a pipe cannot do, such as telling its size.
var ErrPipe = errors.New("a pipe can only be read, and only in order")

type pipe struct {
	io.ReadCloser
	offset int64
}

// NewPipe returns a File that one goroutine can read once, from its start to its end.
func NewPipe(in io.ReadCloser) File { return &pipe{ReadCloser: in} }

func (p *pipe) ReadAt(b []byte, offset int64) (int, error) {
	if offset != p.offset {
		return 0, ErrPipe
	}
	n, err := io.ReadFull(p, b)
	p.offset += int64(n)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return n, err
}

func (*pipe) WriteAt([]byte, int64) (int, error) { return 0, ErrPipe }
func (*pipe) Size() (int64, error)               { return 0, ErrPipe }
func (*pipe) Sync() error                        { return ErrPipe }
func (*pipe) Truncate(int64) error               { return ErrPipe }
