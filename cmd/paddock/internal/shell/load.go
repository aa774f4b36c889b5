package shell

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/cmd/paddock/internal/dump"
)

// Load creates the nodes of a dump. One that can be read twice is checked whole first.
func (s *Session) Load(ctx context.Context, in io.Reader, o dump.Options) error {
	if o.To != "" {
		if err := checkPath(o.To); err != nil {
			return err
		}
	}
	if file, canSeek := in.(io.ReadSeeker); canSeek {
		if err := dump.Check(contextReader{ctx, file}); err != nil {
			return err
		}
		if _, err := file.Seek(0, io.SeekStart); err != nil {
			return err
		}
	}
	return s.do(ctx, func(c *call) error {
		r, err := dump.NewReader(untimedReader{in, c})
		if err != nil {
			return err
		}
		totals, err := dump.Load(c.ctx, dump.Conn{Client: c.Client, Answered: c.progress}, r, o)
		if err != nil {
			return s.failedLoad(totals, err)
		}
		for _, path := range totals.LowCounters {
			s.remark("the sequence counter of %s is still below the dump's: it is past --counter-steps", path)
		}
		if s.JSON {
			return WriteJSON(c.out, totals)
		}
		const format = "%d nodes created, %d replaced, %d unchanged, %d ephemerals skipped\n"
		_, err = fmt.Fprintf(c.out, format, totals.Created, totals.Replaced, totals.Unchanged, totals.Ephemerals)
		return err
	})
}

func (s *Session) failedLoad(totals dump.Totals, err error) error {
	if written := totals.Created + totals.Replaced; written > 0 {
		s.remark("nodes written before the failure: %d; they stay, and another load goes on from them", written)
	}
	if errors.Is(err, client.ErrNoAuth) {
		return fmt.Errorf("%w; load as a user whom the dump's ACLs admit, or as the super user", err)
	}
	return err
}

// contextReader fails once its context has ended.
type contextReader struct {
	ctx context.Context
	io.Reader
}

func (r contextReader) Read(b []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(b)
}

// untimedReader suspends a call's timeout while it reads, since a slow pipe is no fault of the server.
type untimedReader struct {
	io.Reader
	call *call
}

func (r untimedReader) Read(b []byte) (int, error) {
	r.call.silence.Stop()
	defer r.call.progress()
	return r.Reader.Read(b)
}
