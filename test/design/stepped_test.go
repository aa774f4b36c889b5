package design

import (
	"go/ast"
	"path"
	"slices"
	"testing"
)

// stepped are the packages that the simulator drives one step at a time. A
// goroutine or a clock of their own would keep a seed from repeating its run.
var stepped = []string{
	"pipeline", "txnlog",
	"internal/session", "internal/session/top", "internal/session/watch",
	"internal/ensemble/forward", "internal/ensemble/zab",
	"internal/znode/read", "internal/znode/state", "internal/znode/tree", "internal/znode/write",
}

// unsteppable lists, by import path, the functions that start a goroutine or use the real clock.
var unsteppable = map[string][]string{
	"time":    {"Now", "Since", "Until", "Sleep", "After", "AfterFunc", "NewTimer", "NewTicker", "Tick"},
	"context": {"AfterFunc", "WithTimeout", "WithTimeoutCause", "WithDeadline", "WithDeadlineCause"},
}

func (s source) steppingComplaints() (complaints []string) {
	for node := range ast.Preorder(s.File) {
		if offence := s.steppingOffence(node); offence != "" {
			complaints = append(complaints, s.complaint(node, offence))
		}
	}
	return complaints
}

func (s source) steppingOffence(node ast.Node) string {
	switch node := node.(type) {
	case *ast.GoStmt:
		return "starts a goroutine"
	case *ast.ImportSpec:
		if path.Base(importPath(node)) == "errgroup" {
			return "imports errgroup"
		}
		if localName(node) == "." {
			return "hides what it calls behind a dot import"
		}
	case *ast.SelectorExpr:
		// Types are not resolved, so any method of this name counts as sync.WaitGroup's.
		if node.Sel.Name == "Go" {
			return "starts a goroutine with Go"
		}
		pkg, name := qualified(node)
		if imported := s.importedAs(pkg); slices.Contains(unsteppable[imported], name) {
			return "uses " + imported + "." + name
		}
	}
	return ""
}

// importedAs returns the path of the package that the file calls name, if there is one.
func (s source) importedAs(name string) string {
	for _, spec := range s.Imports {
		if localName(spec) == name {
			return importPath(spec)
		}
	}
	return ""
}

func localName(spec *ast.ImportSpec) string {
	if spec.Name != nil {
		return spec.Name.Name
	}
	return path.Base(importPath(spec))
}

func TestSteppedPackagesOwnNoGoroutineOrClock(t *testing.T) {
	for _, s := range sources(t) {
		if slices.Contains(stepped, s.pkg) {
			report(t, s.steppingComplaints())
		}
	}
}

func TestSteppingCheckCanFail(t *testing.T) {
	for _, c := range []struct{ imports, body, want string }{
		{`"time"`, `_ = now.Add(time.Second).After(time.Time{})`, ""},
		{``, `go f()`, "starts a goroutine"},
		{`"sync"`, `var wg sync.WaitGroup; wg.Go(f)`, "with Go"},
		{``, `r.workers.Go(f)`, "with Go"},
		{`"golang.org/x/sync/errgroup"`, `new(errgroup.Group).TryGo(f)`, "errgroup"},
		{`"time"`, `time.NewTicker(1)`, "time.NewTicker"},
		{`"time"`, `<-time.Tick(1)`, "time.Tick"},
		{`"time"`, `time.NewTimer(1)`, "time.NewTimer"},
		{`"time"`, `<-time.After(1)`, "time.After"},
		{`"time"`, `time.AfterFunc(1, f)`, "time.AfterFunc"},
		{`"time"`, `time.Sleep(1)`, "time.Sleep"},
		{`"time"`, `clock = time.Now`, "time.Now"},
		{`wall "time"`, `wall.Now()`, "time.Now"},
		{`. "time"`, `Now()`, "dot import"},
		{`"context"`, `context.AfterFunc(ctx, f)`, "context.AfterFunc"},
		{`"context"`, `context.WithTimeout(ctx, 1)`, "context.WithTimeout"},
	} {
		s := parse(t, "p.go", "package p; import ("+c.imports+"); func f() { "+c.body+" }")
		expectComplaint(t, c.body, s.steppingComplaints(), c.want)
	}
}
