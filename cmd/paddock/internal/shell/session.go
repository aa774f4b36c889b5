// Package shell does the work of the commands that talk to a running ensemble,
// Paddock's or Apache ZooKeeper's.
//
// Results go to a Session's Out, as text or JSON, and remarks to its Err. Text
// that came from a server is escaped, except for node data that is not bound for
// a terminal. Failures are returned, and ExitCode classifies them.
package shell

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/wire"
)

// Session runs commands, one at a time, over a connection that it opens when
// first needed.
type Session struct {
	Target
	In       io.Reader // nil where standard input carries commands instead of data
	Out, Err io.Writer
	JSON     bool

	client *client.Client
	added  []credential
}

// inShell reports whether the session outlives the command.
func (s *Session) inShell() bool { return s.In == nil }

// Close ends the session, and with it any ephemeral nodes.
func (s *Session) Close() {
	c := s.client
	if c == nil {
		return
	}
	s.client = nil
	giveUp := time.AfterFunc(s.cleanupTimeout(), func() { c.Detach() })
	defer giveUp.Stop()
	_ = c.Close()
}

// cleanupTimeout bounds closing the session or releasing a lock. It is short,
// since the session's expiry does both anyway.
func (s *Session) cleanupTimeout() time.Duration { return s.Timeout / 4 }

func (s *Session) connect(ctx context.Context) (_ *client.Client, err error) {
	if s.client != nil && s.client.Err() != nil {
		s.remark("the session ended (%v), and its ephemeral nodes are gone; opening a new one", s.client.Err())
		s.Close()
	}
	if s.client == nil {
		s.client, err = s.open(ctx, s.added)
	}
	return s.client, err
}

func (s *Session) remark(format string, args ...any) {
	fmt.Fprintln(s.Err, Escape(fmt.Sprintf(format, args...)))
}

var errNoAnswer = errors.New("no answer")

// call is one command's use of the connection. Its context ends when the server
// has been silent for the timeout, however long the whole job takes.
type call struct {
	*client.Client
	ctx     context.Context
	out     *bufio.Writer
	session *Session
	silence *time.Timer
}

func (s *Session) do(ctx context.Context, work func(*call) error) error {
	connected, err := s.connect(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	c := &call{Client: connected, ctx: ctx, session: s}
	c.silence = time.AfterFunc(s.Timeout, func() { cancel(errNoAnswer) })
	defer c.silence.Stop()
	c.out = bufio.NewWriter(c)
	err = work(c)
	if err != nil && errors.Is(context.Cause(ctx), errNoAnswer) {
		silent := fmt.Errorf("%s gave no answer in %v (--timeout)", c.Server(), s.Timeout)
		if errors.Is(err, client.ErrOutcomeUnknown) {
			silent = fmt.Errorf("%w: %w", silent, client.ErrOutcomeUnknown)
		}
		err = &ExitError{ExitUnreachable, silent}
	}
	flushErr := c.out.Flush()
	if err == nil {
		err = flushErr
	}
	return err
}

// progress restarts the timeout.
func (c *call) progress() { c.silence.Reset(c.session.Timeout) }

// Write suspends the timeout while it writes, since a pager may block it through no fault of the server.
func (c *call) Write(p []byte) (int, error) {
	c.silence.Stop()
	defer c.progress()
	return c.session.Out.Write(p)
}

// on checks the path of a command about one node, and then calls do.
func (s *Session) on(ctx context.Context, node string, work func(*call) error) error {
	if err := checkPath(node); err != nil {
		return err
	}
	return s.do(ctx, work)
}

func checkPath(path string) error {
	if !wire.ValidPath([]byte(path)) {
		const rule = "it must start with a slash, and have no empty, . or .. part and no control character"
		return Usagef("%.200q is not a path: %s", path, rule)
	}
	return nil
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
