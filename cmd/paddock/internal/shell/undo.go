package shell

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/cmd/paddock/internal/dump"
	"github.com/paddock/paddock/cmd/paddock/internal/undo"
	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/history"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// UndoOptions are the flags of Undo.
type UndoOptions struct {
	To          history.Point
	Admin       AdminPort
	Yes, DryRun bool
}

// undoJob is one run of Undo, from the moment that it has its plan.
type undoJob struct {
	*Session
	port    *pastPort
	root    string // the client's path
	subtree *history.Subtree
	plan    *undo.Plan
}

// Undo shows what putting a subtree back would change, asks, and does it.
func (s *Session) Undo(ctx context.Context, root string, o UndoOptions) error {
	port, err := s.pastPort(root, o.Admin)
	if err != nil {
		return err
	}
	top := port.serverPath(root)
	if top == "/zookeeper" || top == member.ConfigPath {
		return Usagef("%s holds the membership, which only paddock member changes", top)
	}
	port.writer, err = s.connect(ctx)
	if err != nil {
		return err
	}
	subtree, err := port.subtree(ctx, history.SubtreeQuery{Path: top, At: o.To, ToPresent: true})
	if err != nil {
		return err
	}
	defer subtree.Close()
	plan := undo.NewPlan(subtree, func(path []byte) bool { return dump.IsLeftOut(path, []byte(top)) })
	job := undoJob{s, port, root, subtree, plan}
	if subtree.Then.Find([]byte(top)) == 0 && subtree.Now.Find([]byte(top)) == 0 {
		s.remark("%s did not exist at that moment, and does not now", root)
	}
	if err := job.checkParent(ctx); err != nil {
		return err
	}
	if err := job.preview(); err != nil {
		return err
	}
	if o.DryRun || len(plan.Steps) == 0 {
		return nil
	}
	if err := job.checkLevel(ctx); err != nil {
		return err
	}
	if !o.Yes {
		if err := job.confirm(ctx); err != nil {
			return err
		}
	}
	if err := job.checkUnchanged(ctx); err != nil {
		return err
	}
	return job.apply(ctx)
}

// checkParent refuses a subtree that has nowhere to go back to.
func (j *undoJob) checkParent(ctx context.Context) error {
	steps := j.plan.Steps
	if len(steps) == 0 || steps[0].Action != undo.Create || steps[0].Path != j.subtree.Root {
		return nil
	}
	return j.do(ctx, func(c *call) error {
		missing := ""
		for above := path.Dir(j.root); above != "/"; above = path.Dir(above) {
			stat, err := c.Exists(c.ctx, above, client.Linearizable())
			if err != nil {
				return err
			} else if stat != nil {
				break
			}
			missing = above
		}
		if missing == "" {
			return nil
		}
		return fmt.Errorf("%q, above %q: %w; undo that instead, or create it", missing, j.root, client.ErrNoNode)
	})
}

// checkLevel refuses a plan that would fail half way.
func (j *undoJob) checkLevel(ctx context.Context) error {
	return j.do(ctx, func(c *call) error {
		switch {
		case c.Protocol() != wire.Native:
			return errors.New("nothing was changed: undo needs Paddock's own protocol")
		case j.plan.NeedsFullMulti() && !dump.HasFullMulti(c.ctx, c.Client):
			return errors.New("nothing was changed: this undo needs feature level 1, so finish the upgrade first; " +
				"dump --at and load work meanwhile")
		}
		return nil
	})
}

func (j *undoJob) confirm(ctx context.Context) error {
	if j.inShell() {
		return Usagef("nothing was changed: in the shell, undo cannot ask, so give --yes")
	}
	fmt.Fprint(j.Err, "Make these changes? [y/N] ")
	answer, err := Interruptibly(ctx, func() (string, error) {
		return bufio.NewReader(io.LimitReader(j.In, 1024)).ReadString('\n')
	})
	switch word := strings.ToLower(strings.TrimSpace(answer)); {
	case word == "y" || word == "yes":
		return nil
	case errors.Is(err, io.EOF):
		fmt.Fprintln(j.Err)
		return errors.New("nothing was changed: there was no answer, and no --yes")
	case err != nil:
		return err
	}
	return errors.New("nothing was changed")
}

// checkUnchanged refuses the whole plan if a node that it touches has changed since it was made.
func (j *undoJob) checkUnchanged(ctx context.Context) (err error) {
	j.port.writer, err = j.connect(ctx) // the first session may have ended during the question
	if err != nil {
		return err
	}
	conflicts := j.plan.Conflicts()
	q := history.Query{Path: j.subtree.Root, Since: new(history.AtZxid(j.subtree.NowZxid))}
	span, err := j.port.events(ctx, q, func(e history.Event) error {
		if !conflicts(e) {
			return nil
		}
		what := fmt.Sprintf("%s at %s", e.Change, e.Time)
		if e.Session != "" {
			what += " by session " + e.Session
		}
		const format = "nothing was changed: %q %w (%s); run undo again for a new one"
		return &ExitError{ExitConflict, fmt.Errorf(format, j.port.clientPath(e.Path), undo.ErrChanged, what)}
	})
	if err != nil {
		return err
	}
	if kept, err := strconv.ParseInt(span.LogAfter, 0, 64); err != nil || kept > j.subtree.NowZxid {
		return errors.New("nothing was changed: the log no longer reaches back to the preview; run undo again")
	}
	return nil
}

func (j *undoJob) apply(ctx context.Context) error {
	done, total := 0, len(j.plan.Steps)
	err := j.do(ctx, func(c *call) error {
		w := undo.Writer{Client: c.Client, ClientPath: j.port.clientPath, Progress: func(steps int) {
			done = steps
			c.progress()
		}}
		return w.Apply(c.ctx, j.plan)
	})
	if err == nil {
		j.remark("made all %d changes; undo --to %s would take them back", total, txn.Hex(j.subtree.NowZxid))
		return nil
	}
	j.remark("stopped after %d of %d changes; to go on, run undo again with --to %s",
		done, total, txn.Hex(j.subtree.At.Zxid))
	switch {
	case errors.Is(err, undo.ErrChanged):
		return &ExitError{ExitConflict, err}
	case errors.Is(err, wire.ErrUnimplemented):
		return fmt.Errorf("%w; TTL nodes need extendedTypesEnabled", err)
	}
	return err
}
