package kerberos

import (
	"bytes"
	"os"
	"testing"

	"github.com/paddock/paddock/internal/testkit/fuzztest"
	"github.com/paddock/paddock/internal/testkit/kerberostest"
)

func FuzzCache(f *testing.F) {
	whole, err := os.ReadFile(kerberostest.NewService(f, "zookeeper/host@HOME.TEST").Cache("ann@HOME.TEST"))
	if err != nil {
		f.Fatal(err)
	}
	f.Add(whole)
	noLists := make([]byte, 13) // the flags, and the counts of addresses and authorization data
	f.Add(bytes.Replace(whole, noLists, []byte{6: 0x20, 12: 0}, 1))
	f.Fuzz(func(t *testing.T, content []byte) {
		fuzztest.LimitAllocation(t, len(content))
		owner, tickets, err := parseCache(content)
		if err == nil && owner.Name == "" || bytes.Equal(content, whole) && len(tickets) != 1 {
			t.Fatalf("got %v, %v", owner, err)
		}
	})
}

func TestCacheSkipsSettingsAndRemovedOnes(t *testing.T) {
	const realm = "TWELVE.BYTES" // as long as the realms that mark settings
	whole, err := os.ReadFile(kerberostest.NewService(t, "zookeeper/host@"+realm).Cache("ann@HOME.TEST"))
	if err != nil {
		t.Fatal(err)
	}
	for _, mark := range []string{"X-CACHECONF:", "X-RMED-CONF:"} {
		_, tickets, err := parseCache(bytes.Replace(whole, []byte(realm), []byte(mark), 1))
		if err != nil || len(tickets) != 0 {
			t.Errorf("%s gives %d tickets, %v", mark, len(tickets), err)
		}
	}
}
