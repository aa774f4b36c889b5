package design

import (
	"go/ast"
	"slices"
	"testing"
)

// owners are the types of package pipeline that wire the stages together. A
// stage that held one could reach every other, and could not be tested alone.
var owners = []string{"Replica", "core"}

// typeGraph maps each type of one package to the unqualified names in its definition.
type typeGraph map[string][]string

func (g typeGraph) add(s source) {
	for node := range ast.Preorder(s.File) {
		if spec, ok := node.(*ast.TypeSpec); ok {
			g[spec.Name.Name] = append(g[spec.Name.Name], typeNames(spec.Type)...)
		}
	}
}

// typeNames leaves out the names of fields, and those of other packages.
func typeNames(definition ast.Expr) (names []string) {
	ast.Inspect(definition, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.Field:
			names = append(names, typeNames(node.Type)...)
			return false
		case *ast.SelectorExpr:
			return false
		case *ast.Ident:
			names = append(names, node.Name)
		}
		return true
	})
	return names
}

// ownersHeld complains of each owner that a stage holds, itself or through other types.
func (g typeGraph) ownersHeld(stage string) (complaints []string) {
	routes := map[string]string{stage: stage}
	for queue := []string{stage}; len(queue) > 0; queue = queue[1:] {
		for _, held := range g[queue[0]] {
			if routes[held] != "" {
				continue
			}
			routes[held] = routes[queue[0]] + " holds " + held
			if slices.Contains(owners, held) {
				complaints = append(complaints, routes[held])
			} else {
				queue = append(queue, held)
			}
		}
	}
	return complaints
}

func TestStagesDoNotHoldTheirOwners(t *testing.T) {
	graph := typeGraph{}
	for _, s := range sources(t) {
		if s.pkg == "pipeline" {
			graph.add(s)
		}
	}
	stages := []string{"prep", "propose", "commit", "final"}
	for _, name := range slices.Concat(stages, owners) {
		if graph[name] == nil {
			t.Errorf("package pipeline has no type %s", name)
		}
	}
	for _, stage := range stages {
		report(t, graph.ownersHeld(stage))
	}
}

func TestStageCheckCanFail(t *testing.T) {
	for _, c := range []struct{ types, want string }{
		{`type prep struct{ core int; peer *other.Replica; next *prep }`, ""},
		{`type prep struct{ r *Replica }`, "prep holds Replica"},
		{`type prep struct{ *core }`, "prep holds core"},
		{`type prep struct{ env }; type env struct{ byID map[int]*core }`, "prep holds env holds core"},
	} {
		graph := typeGraph{}
		graph.add(parse(t, "p.go", "package p; "+c.types))
		expectComplaint(t, c.types, graph.ownersHeld("prep"), c.want)
	}
}
