package design

import (
	"fmt"
	"go/ast"
	"go/token"
	"strings"
	"testing"
	"unicode/utf8"
)

const (
	maxLineRunes      = 120 // a tab is one
	maxAssignedValues = 2
)

func (s source) styleComplaints() (complaints []string) {
	for node := range ast.Preorder(s.File) {
		if hidesAction(node) {
			complaints = append(complaints, s.complaint(node, "the header hides an action: give it its own line"))
		}
		if n := assignedValues(node); n > maxAssignedValues {
			complaints = append(complaints, s.complaint(node, fmt.Sprintf("one assignment has %d values", n)))
		}
	}
	for i, line := range strings.Split(s.text, "\n") {
		if n := utf8.RuneCountInString(line); n > maxLineRunes {
			complaints = append(complaints, fmt.Sprintf("%s:%d: the line has %d characters", s.name, i+1, n))
		}
	}
	return complaints
}

// hidesAction reports whether node is an if or a switch whose header does more than declare what it tests.
func hidesAction(node ast.Node) bool {
	var init ast.Stmt
	switch node := node.(type) {
	case *ast.IfStmt:
		init = node.Init
	case *ast.SwitchStmt:
		init = node.Init
	case *ast.TypeSwitchStmt:
		init = node.Init
	}
	if assignment, ok := init.(*ast.AssignStmt); ok {
		return assignment.Tok != token.DEFINE
	}
	return init != nil
}

func assignedValues(node ast.Node) int {
	switch node := node.(type) {
	case *ast.AssignStmt:
		return len(node.Rhs)
	case *ast.ValueSpec:
		return len(node.Values)
	}
	return 0
}

func TestOneThoughtOnALine(t *testing.T) {
	for _, s := range sources(t) {
		report(t, s.styleComplaints())
	}
}

func TestStyleCheckCanFail(t *testing.T) {
	for _, c := range []struct{ body, want string }{
		{`if err := f(); err != nil {}`, ""},
		{`if send(); done {}`, "hides an action"},
		{`if err = f(); err != nil {}`, "hides an action"},
		{`if a {} else if n++; n > 1 {}`, "hides an action"},
		{`switch n += 1; n {}`, "hides an action"},
		{`switch send(); v := x.(type) {}`, "hides an action"},
		{`a, b = b, a`, ""},
		{`a, b, c := f()`, ""},
		{`a, b, c := 1, 2, 3`, "3 values"},
		{`var a, b, c = 1, 2, 3`, "3 values"},
		{"//" + strings.Repeat("µ", 118), ""},
		{"//" + strings.Repeat("µ", 119), "121 characters"},
	} {
		s := parse(t, "p.go", "package p; func f() {\n"+c.body+"\n}")
		expectComplaint(t, c.body, s.styleComplaints(), c.want)
	}
}
