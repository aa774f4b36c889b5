package design

import (
	"go/ast"
	"path"
	"slices"
	"testing"
)

// promised are the packages whose exported names other modules can rely on.
var promised = []string{"client", "client/recipe", "client/kerberos", "server", "wire", "loadgen", "bench", "paddocktest"}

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
