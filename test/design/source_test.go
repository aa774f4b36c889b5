// Package design checks the source against the rules in docs/architecture.md.
package design

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/paddock/paddock/"

// source is a file that is not a test.
type source struct {
	*ast.File
	name, pkg string
	text      string
	positions *token.FileSet
	imports   []string // those within the module
}

func sources(t *testing.T) (all []source) {
	root := os.DirFS("../..")
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if slices.Contains([]string{".git", "bin", "dist", "vendor"}, name) && err == nil && entry.IsDir() {
			return fs.SkipDir
		}
		if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		text, err := fs.ReadFile(root, name)
		if err != nil {
			return err
		}
		all = append(all, parse(t, name, string(text)))
		return nil
	})
	if err != nil || len(all) == 0 {
		t.Fatalf("read %d files: %v", len(all), err)
	}
	return all
}

func parse(t *testing.T, name, text string) source {
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, name, text, parser.ParseComments)
	if err != nil {
		t.Fatal(err)
	}
	s := source{File: file, name: name, pkg: path.Dir(name), text: text, positions: positions}
	for _, spec := range s.Imports {
		if imported, ours := strings.CutPrefix(importPath(spec), module); ours {
			s.imports = append(s.imports, imported)
		}
	}
	return s
}

func importPath(spec *ast.ImportSpec) string { return strings.Trim(spec.Path.Value, `"`) }

// complaint prefixes a message with the file and line of node.
func (s source) complaint(node ast.Node, message string) string {
	return fmt.Sprintf("%s:%d: %s", s.name, s.positions.Position(node.Pos()).Line, message)
}

func report(t *testing.T, complaints []string) {
	t.Helper()
	for _, complaint := range complaints {
		t.Error(complaint)
	}
}

// expectComplaint requires one complaint that contains want, or none if want is empty.
func expectComplaint(t *testing.T, snippet string, got []string, want string) {
	t.Helper()
	switch {
	case want == "" && len(got) > 0:
		t.Errorf("%s\ngets %q, want no complaint", snippet, got)
	case want != "" && (len(got) != 1 || !strings.Contains(got[0], want)):
		t.Errorf("%s\ngets %q, want one complaint with %q", snippet, got, want)
	}
}

// qualified splits a node of the form pkg.Name.
func qualified(node ast.Node) (pkg, name string) {
	if selector, ok := node.(*ast.SelectorExpr); ok {
		if qualifier, ok := selector.X.(*ast.Ident); ok {
			return qualifier.Name, selector.Sel.Name
		}
	}
	return "", ""
}
