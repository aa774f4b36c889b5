// Package undo puts a subtree back as it was, with ordinary writes of one session.
//
// A Plan is the difference between two exact states of the subtree. Each of its
// steps holds only if its node is still as the plan found it. A plan that is made
// again after some of its steps has just the rest, so an undo can be repeated.
// Ephemeral nodes are never touched. All paths are the server's.
package undo

import (
	"bytes"
	"slices"

	"github.com/paddock/paddock/internal/history"
	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// Action is what a step does.
type Action string

// The actions.
const (
	Create       Action = "create"
	Delete       Action = "delete"
	SetData      Action = "data"
	SetACL       Action = "acl"
	RaiseCounter Action = "counter"
)

// Step is one change to one node.
type Step struct {
	Action  Action
	Path    string
	Counter int32 // with Create or RaiseCounter: the next sequence number

	then, now tree.Ref
}

// Reason says why a node will not be as it was.
type Reason string

// The reasons.
const (
	LostEphemeral   Reason = "was ephemeral, and cannot come back"
	LiveEphemeral   Reason = "is a live session's ephemeral, and stays as it is"
	AboveEphemeral  Reason = "stays, since a live session's ephemeral is below it"
	BelowEphemeral  Reason = "cannot come back, since a live session's ephemeral is where its parent was"
	AnotherLifetime Reason = "was made again as another kind of node, and stays that kind"
)

// Exception is a node that will not be as it was.
type Exception struct {
	Path   string
	Reason Reason
}

// Plan is valid until its subtree is closed.
type Plan struct {
	Steps      []Step // deletes with children first, and then the rest with parents first
	Exceptions []Exception

	subtree *history.Subtree
}

// NewPlan compares the two states of s, but for the paths that skip names.
func NewPlan(s *history.Subtree, skip func(path []byte) bool) *Plan {
	p := &Plan{subtree: s}
	p.planDeletes(skip)
	var blocked []byte // the last node whose place an ephemeral has
	for path, then := range s.Then.Walk([]byte(s.Root), nil) {
		now := s.Now.Find(path)
		switch {
		case skip(path):
		case isEphemeral(s.Then, then):
			if !isEphemeral(s.Now, now) || s.Now.Meta(now).Czxid != s.Then.Meta(then).Czxid {
				p.except(path, LostEphemeral)
			}
		case blocked != nil && wire.IsWithin(path, blocked):
			p.except(path, BelowEphemeral)
		case isEphemeral(s.Now, now):
			blocked = bytes.Clone(path)
		case now == 0:
			p.Steps = append(p.Steps, Step{Action: Create, Path: string(path), Counter: s.HighestCounter(then), then: then})
		default:
			p.planUpdate(path, then, now)
		}
	}
	return p
}

// NeedsFullMulti reports whether a step sets an ACL or raises a counter, which a multi can from feature level 1 on.
func (p *Plan) NeedsFullMulti() bool {
	return slices.ContainsFunc(p.Steps, func(step Step) bool { return step.Action == SetACL || step.Counter > 0 })
}

func isEphemeral(t *tree.Tree, node tree.Ref) bool {
	return node != 0 && t.Meta(node).Lifetime == txn.Ephemeral
}

func (p *Plan) except(path []byte, reason Reason) {
	p.Exceptions = append(p.Exceptions, Exception{string(path), reason})
}

func (p *Plan) planDeletes(skip func(path []byte) bool) {
	s := p.subtree
	occupied := map[tree.Ref]bool{} // the ancestors of ephemerals
	var newer []Step
	for path, now := range s.Now.Walk([]byte(s.Root), nil) {
		then := s.Then.Find(path)
		switch {
		case skip(path):
		case isEphemeral(s.Now, now):
			if then == 0 || !p.isUntouched(then, now) {
				p.except(path, LiveEphemeral)
			}
			for above := s.Now.Parent(now); above != 0 && !occupied[above]; above = s.Now.Parent(above) {
				occupied[above] = true
			}
		case then == 0 || isEphemeral(s.Then, then):
			newer = append(newer, Step{Action: Delete, Path: string(path), now: now})
		}
	}
	for _, step := range slices.Backward(newer) {
		if occupied[step.now] {
			p.Exceptions = append(p.Exceptions, Exception{step.Path, AboveEphemeral})
		} else {
			p.Steps = append(p.Steps, step)
		}
	}
}

func (p *Plan) isUntouched(then, now tree.Ref) bool {
	return p.subtree.Then.Meta(then) == p.subtree.Now.Meta(now)
}

// planUpdate sets the ACL first, so that the old data is never under the newer one.
func (p *Plan) planUpdate(path []byte, then, now tree.Ref) {
	s := p.subtree
	add := func(action Action, counter int32) {
		p.Steps = append(p.Steps, Step{action, string(path), counter, then, now})
	}
	if !bytes.Equal(s.Then.ACL(then), s.Now.ACL(now)) {
		add(SetACL, 0)
	}
	if was, is := s.Then.Data(then), s.Now.Data(now); !bytes.Equal(was, is) || (was == nil) != (is == nil) {
		add(SetData, 0)
	}
	was, is := s.Then.Meta(then), s.Now.Meta(now)
	if highest := s.HighestCounter(then); highest > is.Counter {
		add(RaiseCounter, highest)
	}
	if was.Lifetime != is.Lifetime || was.Owner != is.Owner {
		p.except(path, AnotherLifetime)
	}
}
