package state

import (
	"fmt"
	"testing"
)

func FuzzQuotaLimits(f *testing.F) {
	f.Add([]byte("count=5,bytes=-1=;byteHardLimit=100;countHardLimit=7"))
	f.Fuzz(func(t *testing.T, text []byte) {
		q := ParseLimits(text)
		again := ParseLimits(fmt.Appendf(nil, "count=%d,bytes=%d=;byteHardLimit=%d;countHardLimit=%d", q.CountLimit, q.ByteLimit, q.ByteHardLimit, q.CountHardLimit))
		if again != q {
			t.Fatalf("%q gives %+v, which comes back as %+v", text, q, again)
		}
	})
}
