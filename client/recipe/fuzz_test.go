package recipe

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
)

// FuzzNodeNames reads a name as that of a contender, and as a child of a queue's claims.
func FuzzNodeNames(f *testing.F) {
	for _, name := range []string{
		"", "ready", "lock-0000000007", "_c_1-__READ__2147483646", "ab__rlock__0000000000", "lock--000000001",
		"_c_1-item-0000000003", "until-999-item-1", "until-1001-item-1", "until-9223372036854775807-item-", "until--item-",
	} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if c, ok := parseContender(name); ok && !strings.HasSuffix(name, fmt.Sprintf("%010d", c.sequence)) {
			t.Errorf("%q has the sequence number %d", name, c.sequence)
		}
		now := time.UnixMilli(1000)
		claims := readClaims([]string{name}, now)
		items := slices.AppendSeq(slices.Collect(maps.Keys(claims.items)), maps.Keys(claims.endedDelays))
		if !strings.Contains(name, itemMarker) {
			want(t, len(items), 0)
			return
		}
		if len(items) != 1 || !strings.HasSuffix(name, items[0]) {
			t.Fatalf("%q names the items %q", name, items)
		}
		if !claims.nextEnd.IsZero() && !claims.nextEnd.After(now) {
			t.Errorf("%q makes a consumer wait until %v, which has passed", name, claims.nextEnd)
		}
		if !readClaims([]string{delayName(items[0], now)}, now).items[items[0]] {
			t.Errorf("a delay does not withhold %q", items[0])
		}
	})
}

func FuzzParseInstance(f *testing.F) {
	f.Add([]byte(`{"serviceEndpoint":{"host":"a","port":1},"additionalEndpoints":{"b":{"host":"c","port":2}},"status":"ALIVE","shard":3}`))
	f.Add([]byte("null"))
	f.Fuzz(func(t *testing.T, data []byte) {
		instance, ok := parseInstance(data)
		if !ok {
			return
		}
		if again, ok := parseInstance(must(json.Marshal(instance))(t)); !ok || again.Endpoint != instance.Endpoint {
			t.Errorf("%v came back as %v", instance, again)
		}
	})
}
