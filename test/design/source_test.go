// Package design checks the source against the rules in docs/architecture.md.
package design

import (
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

// layers lists the packages from the bottom up. None imports from a later line.
var layers = [][]string{
	{"internal/binread"},
	{"wire"},
	{"internal/*"},
	{"txnlog", "snapshot"},
	{"internal/ensemble/store"},
	{"pipeline", "internal/offline"},
	{"internal/monitor"},
	{"internal/config"},
	{"server"},
	{"client"},
	{"client/recipe", "loadgen"},
	{"cmd/paddock/internal/shell", "bench"},
	{"cmd/paddock"},
}

var (
	// clientSide is all that a program which uses the client links.
	clientSide = []string{"loadgen", "client/recipe", "client", "wire", "internal/sasl", "internal/serverlist", "internal/binread"}
	// promised are the packages whose exported names other modules can rely on.
	promised = []string{"client", "client/recipe", "server", "wire", "loadgen", "bench"}
	// stepped are the packages that the simulator drives, one step at a time.
	stepped = []string{"pipeline", "internal/ensemble/zab", "internal/znode/state", "txnlog"}
)

func layerOf(pkg string) int {
	find := func(name string) int {
		return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, name) })
	}
	switch {
	case strings.HasSuffix(pkg, "test"), strings.HasPrefix(pkg, "test/"), strings.HasPrefix(pkg, "examples/"):
		return len(layers)
	case find(pkg) < 0 && strings.HasPrefix(pkg, "internal/"):
		return find("internal/*")
	}
	return find(pkg)
}

// source is a file that is not a test.
type source struct {
	*ast.File
	name, pkg string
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
		s := source{name: name, pkg: path.Dir(name)}
		if s.File, err = parser.ParseFile(token.NewFileSet(), path.Join("../..", name), nil, parser.ParseComments); err != nil {
			return err
		}
		for _, spec := range s.Imports {
			if imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module); ours {
				s.imports = append(s.imports, imported)
			}
		}
		all = append(all, s)
		return nil
	})
	if err != nil || len(all) == 0 {
		t.Fatalf("read %d files: %v", len(all), err)
	}
	return all
}

func TestImportsPointOneWay(t *testing.T) {
	for _, s := range sources(t) {
		if layerOf(s.pkg) < 0 {
			t.Errorf("%s is in no layer", s.name)
		}
		for _, imported := range s.imports {
			if layerOf(imported) > layerOf(s.pkg) {
				t.Errorf("%s imports %s, which is above it", s.name, imported)
			} else if slices.Contains(clientSide, s.pkg) && !slices.Contains(clientSide, imported) {
				t.Errorf("%s imports %s, which is part of the server", s.name, imported)
			}
		}
	}
}

func TestSteppedPackagesOwnNoGoroutineOrClock(t *testing.T) {
	for _, s := range sources(t) {
		if !slices.Contains(stepped, s.pkg) {
			continue
		}
		for node := range ast.Preorder(s.File) {
			if _, starts := node.(*ast.GoStmt); starts {
				t.Errorf("%s starts a goroutine", s.name)
			}
			if pkg, name := qualified(node); pkg == "time" && slices.Contains([]string{"Now", "Since", "Sleep", "After", "NewTimer"}, name) {
				t.Errorf("%s calls time.%s", s.name, name)
			}
		}
	}
}

func TestPromisedNamesAreDocumentedAndUsable(t *testing.T) {
	for _, s := range sources(t) {
		if !slices.Contains(promised, s.pkg) {
			continue
		}
		ast.FileExports(s.File)
		for _, decl := range s.Decls {
			switch decl := decl.(type) {
			case *ast.FuncDecl:
				if decl.Recv == nil || exportedReceiver(decl.Recv) {
					s.checkPromise(t, decl.Name, decl.Type, decl.Doc != nil)
				}
			case *ast.GenDecl:
				for _, spec := range decl.Specs {
					switch spec := spec.(type) {
					case *ast.TypeSpec:
						s.checkPromise(t, spec.Name, spec, decl.Doc != nil || spec.Doc != nil)
					case *ast.ValueSpec:
						s.checkPromise(t, spec.Names[0], spec, decl.Doc != nil || spec.Doc != nil)
					}
				}
			}
		}
	}
}

func (s source) checkPromise(t *testing.T, name *ast.Ident, shown ast.Node, documented bool) {
	if !documented {
		t.Errorf("%s: %s has no doc comment", s.name, name)
	}
	for node := range ast.Preorder(shown) {
		pkg, _ := qualified(node)
		for _, imported := range s.imports {
			if path.Base(imported) == pkg && !slices.Contains(promised, imported) {
				t.Errorf("%s: %s shows a name of %s", s.name, name, imported)
			}
		}
	}
}

func exportedReceiver(receiver *ast.FieldList) bool {
	for node := range ast.Preorder(receiver.List[0].Type) {
		if name, ok := node.(*ast.Ident); ok {
			return name.IsExported()
		}
	}
	return false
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
