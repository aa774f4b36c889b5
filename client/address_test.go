package client

import (
	"slices"
	"testing"
)

func TestParseAddress(t *testing.T) {
	hosts, chroot, err := parseAddress(" a:1, b ,[::1],[::2]:3,/x/y\n")
	if want := []string{"a:1", "b:2181", "[::1]:2181", "[::2]:3"}; err != nil || !slices.Equal(hosts, want) || chroot != "/x/y" {
		t.Fatalf("got %q, %q, %v", hosts, chroot, err)
	}
	if _, chroot, err := parseAddress("a/"); err != nil || chroot != "" {
		t.Fatalf("the root gave %q, %v", chroot, err)
	}
}
