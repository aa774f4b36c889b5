package design

import (
	"slices"
	"strings"
	"testing"
)

// A program gets the Kerberos library only by importing client/kerberos.
func TestClientDoesNotLinkKerberos(t *testing.T) {
	var users []string
	for _, s := range sources(t) {
		for _, spec := range s.Imports {
			if strings.Contains(importPath(spec), "/gokrb5/") {
				users = append(users, s.pkg)
			}
		}
	}
	if len(users) == 0 || slices.ContainsFunc(users, func(pkg string) bool { return slices.Contains(clientSide, pkg) }) {
		t.Errorf("the library is imported by %q", slices.Compact(users))
	}
}
