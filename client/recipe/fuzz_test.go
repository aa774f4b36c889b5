package recipe

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func FuzzParseContender(f *testing.F) {
	for _, name := range []string{"", "ready", "lock-0000000007", "_c_1-__READ__2147483646", "ab__rlock__0000000000", "lock--000000001"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if c, ok := parseContender(name); ok && !strings.HasSuffix(name, fmt.Sprintf("%010d", c.sequence)) {
			t.Errorf("%q has the sequence number %d", name, c.sequence)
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
