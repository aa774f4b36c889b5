package shell

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/google/shlex"

	"github.com/paddock/paddock/client"
)

// Transaction gathers the operations of a multi.
type Transaction struct {
	ops   []client.Op
	steps []multiStep
}

type multiStep struct {
	Op   string `json:"op"`
	Path string `json:"path"`
}

func (t *Transaction) add(name, path string, op client.Op) {
	t.ops = append(t.ops, op)
	t.steps = append(t.steps, multiStep{name, path})
}

// Create adds the creation of a node.
func (t *Transaction) Create(node string, argument []string, o CreateOptions) error {
	mode, protection, err := o.check(node)
	var data []byte
	if len(argument) > 0 {
		data = []byte(argument[0])
	}
	t.add("create", node, client.CreateOp(node, data, append(mode, protection...)...))
	return err
}

// Set adds the replacement of a node's data.
func (t *Transaction) Set(node, data string, version int32) error {
	t.add("set", node, client.SetOp(node, []byte(data), version))
	return checkPath(node)
}

// Remove adds the deletion of a childless node.
func (t *Transaction) Remove(node string, version int32) error {
	t.add("rm", node, client.DeleteOp(node, version))
	return checkPath(node)
}

// Check adds the condition that a node exists, at a version.
func (t *Transaction) Check(node string, version int32) error {
	t.add("check", node, client.CheckOp(node, version))
	return checkPath(node)
}

// Multi applies all the operations or none, and prints the paths that it created.
// Each is an argument, or without any, a line of standard input. parse adds one to the transaction.
func (s *Session) Multi(ctx context.Context, lines []string, parse func(*Transaction, []string) error) error {
	if len(lines) == 0 {
		text, err := s.data(ctx, nil)
		if err != nil {
			return err
		}
		lines = strings.Split(strings.TrimPrefix(string(text), "\ufeff"), "\n")
	}
	var t Transaction
	for _, line := range lines {
		number := len(t.ops) + 1
		words, err := shlex.Split(line)
		if err != nil {
			err = errors.New("unfinished quote or escape")
		} else if len(words) > 0 {
			err = parse(&t, words)
		}
		if err != nil {
			return Usagef("operation %d: %w", number, err)
		}
	}
	if len(t.ops) == 0 {
		return Usagef("no operations: give each as an argument, or as a line of standard input")
	}
	return s.do(ctx, t.commit)
}

func (t *Transaction) commit(c *call) error {
	results, err := c.Multi(c.ctx, t.ops...)
	if failure, ok := errors.AsType[*client.Error](err); ok && failure.Index >= 0 {
		return fmt.Errorf("operation %d failed, so nothing was changed: %w", failure.Index+1, err)
	} else if err != nil {
		return err
	}
	for i := range t.steps {
		if t.steps[i].Op != "create" {
			continue
		}
		t.steps[i].Path = results[i].Path
		if !c.session.JSON {
			fmt.Fprintln(c.out, Escape(results[i].Path))
		}
	}
	if c.session.JSON {
		return WriteJSON(c.out, t.steps)
	}
	return nil
}
