package serverlist

import (
	"net"
	"reflect"
	"strings"
	"testing"

	"github.com/paddock/paddock/wire"
)

func TestParse(t *testing.T) {
	for address, want := range map[string]List{
		" a:1, b ,[::1],[::2]:3,/x/y\n": {[]string{"a:1", "b:2181", "[::1]:2181", "[::2]:3"}, "/x/y"},
		"a,b,":                          {[]string{"a:2181", "b:2181"}, ""},
		"a/":                            {[]string{"a:2181"}, ""},
		"a/x,y":                         {[]string{"a:2181"}, "/x,y"},
	} {
		got, err := Parse(address)
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave %q, %v", address, got, err)
		} else if again := got.Nth(len(want.Servers)); again != want.Servers[0] {
			t.Errorf("%q: after the last server came %s", address, again)
		}
	}
}

func TestParseNamesTheCause(t *testing.T) {
	for cause, addresses := range map[string][]string{
		"names no server":  {"", " , ", "/x"},
		"is not host:port": {"a:b", "a:", "a:0", "a:65536", ":1", "::1", "a b", "a:1 b:2"},
		"not a valid path": {"a/x/", "a//", "a/.."},
	} {
		for _, address := range addresses {
			if _, err := Parse(address); err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("%q: got %v, want %s", address, err, cause)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("a:1,[::1]/x")
	f.Add(" a, b,")
	f.Fuzz(func(t *testing.T, address string) {
		list, err := Parse(address)
		if err != nil {
			return
		}
		if len(list.Servers) == 0 || list.Chroot != "" && !wire.ValidPath([]byte(list.Chroot)) {
			t.Fatalf("accepted %q", list)
		}
		for _, server := range list.Servers {
			if _, _, err := net.SplitHostPort(server); err != nil {
				t.Fatal(err)
			}
		}
		if again, err := Parse(strings.Join(list.Servers, ",") + list.Chroot); err != nil || !reflect.DeepEqual(again, list) {
			t.Fatalf("%q read back as %q, %v", list, again, err)
		}
	})
}
