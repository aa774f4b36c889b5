package forward

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/paddock/paddock/internal/testkit/fuzztest"
)

func FuzzOrigins(f *testing.F) {
	sample := []Origin{
		{Session: -5, Generation: 300, Client: netip.MustParseAddrPort("[fe80::1%eth0]:2")},
		{Session: 1 << 40, Generation: 1, Client: netip.MustParseAddrPort("10.0.0.1:50000")},
	}
	message := EncodeOrigins(sample)
	if got := DecodeOrigins(message); !IsOrigins(message) || IsReport(message) || !slices.Equal(got, sample) {
		f.Fatalf("%v came back as %v", sample, got)
	}
	f.Add(message[1:])
	f.Add(message[1 : len(message)-1])
	f.Fuzz(func(t *testing.T, body []byte) {
		fuzztest.LimitAllocation(t, len(body))
		origins := DecodeOrigins(append([]byte{KindOrigins}, body...))
		if again := DecodeOrigins(EncodeOrigins(origins)); !slices.Equal(again, origins) {
			t.Fatalf("%v came back as %v", origins, again)
		}
	})
}
