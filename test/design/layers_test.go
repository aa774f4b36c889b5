package design

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// layers lists the product's packages from the bottom up. Each imports only from earlier layers.
var layers = [][]string{
	{
		"internal/binread", "internal/buildinfo", "internal/ensemble/member", "internal/fifo", "internal/invariants",
		"internal/keystore", "internal/logging", "internal/mailbox", "internal/sasl", "internal/vfs",
	},
	{"wire", "internal/health", "internal/kerberos", "internal/sniff"},
	{"internal/serverlist", "internal/session/watch", "internal/znode/acl", "internal/znode/slab", "internal/znode/txn"},
	{"internal/znode/tree", "internal/session/top"},
	{"internal/znode/state"},
	{"internal/znode/read", "internal/znode/write"},
	{"internal/ensemble/forward", "internal/ensemble/peer", "internal/ensemble/zab"},
	{"txnlog", "snapshot", "internal/zkdata", "internal/session"},
	{"internal/ensemble/store"},
	{"internal/history"},
	{"pipeline", "internal/transport", "internal/offline"},
	{"internal/monitor", "internal/config", "internal/takeover"},
	{"server"},
	{"client"},
	{"client/recipe", "client/kerberos", "loadgen", "paddocktest"},
	{"cmd/paddock/internal/dump", "cmd/paddock/internal/undo"},
	{"cmd/paddock/internal/shell", "bench"},
	{"cmd/paddock"},
}

var (
	// outsideProduct are the folders whose packages may import anything, and which no layer may import.
	outsideProduct = []string{"internal/testkit/", "test/", "examples/"}
	// clientSide is all that a program which uses the client links.
	clientSide = []string{
		"loadgen", "client/recipe", "client", "wire", "internal/sasl", "internal/serverlist", "internal/binread",
	}
)

// layerOf returns -1 for a package that is in no layer.
func layerOf(pkg string) int {
	if slices.ContainsFunc(outsideProduct, func(folder string) bool { return strings.HasPrefix(pkg, folder) }) {
		return len(layers)
	}
	return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, pkg) })
}

func (s source) layerComplaints() (complaints []string) {
	own := layerOf(s.pkg)
	if own < 0 {
		return []string{s.name + " is in no layer"}
	}
	if own == len(layers) {
		return nil
	}
	for _, imported := range s.imports {
		switch {
		case layerOf(imported) >= own:
			complaints = append(complaints, fmt.Sprintf("%s imports %s, which is not below it", s.name, imported))
		case slices.Contains(clientSide, s.pkg) && !slices.Contains(clientSide, imported):
			complaints = append(complaints, fmt.Sprintf("%s imports %s, which is part of the server", s.name, imported))
		}
	}
	return complaints
}

func TestImportsPointOneWay(t *testing.T) {
	for _, s := range sources(t) {
		report(t, s.layerComplaints())
	}
}

// A package that moves would otherwise slip out from under the rules that name it.
func TestListedPackagesExist(t *testing.T) {
	all := sources(t)
	for _, pkg := range slices.Concat(slices.Concat(layers...), clientSide, promised, stepped) {
		if !slices.ContainsFunc(all, func(s source) bool { return s.pkg == pkg }) {
			t.Errorf("%s is listed, but there is no such package", pkg)
		}
	}
}

func TestLayerCheckCanFail(t *testing.T) {
	for _, c := range []struct{ pkg, imported, want string }{
		{"pipeline", "internal/session", ""},
		{"internal/session", "pipeline", "not below it"},
		{"pipeline", "internal/transport", "not below it"},
		{"server", "internal/testkit/servertest", "not below it"},
		{"client", "internal/znode/tree", "part of the server"},
		{"internal/unlisted", "wire", "in no layer"},
	} {
		s := parse(t, c.pkg+"/p.go", fmt.Sprintf("package p; import %q", module+c.imported))
		expectComplaint(t, c.pkg+" imports "+c.imported, s.layerComplaints(), c.want)
	}
}
