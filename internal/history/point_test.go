package history

import (
	"testing"
	"time"
)

func TestParsePoint(t *testing.T) {
	now := time.Date(2026, 1, 31, 14, 30, 0, 0, time.FixedZone("", 2*3600))
	for text, want := range map[string]string{
		"now": "now", "0x10000002A": "0x10000002a", "0x0": "0x0",
		"10m": "2026-01-31T12:20:00.000Z", "1h30m ago": "2026-01-31T11:00:00.000Z", "-90s": "2026-01-31T12:28:30.000Z",
		"14:05": "2026-01-31T12:05:00.000Z", "14:05:07.25": "2026-01-31T12:05:07.250Z",
		"2026-01-30 09:00": "2026-01-30T07:00:00.000Z", "2026-01-30T09:00:01.002Z": "2026-01-30T09:00:01.002Z",
		"2026-01-30T09:00:00-05:00": "2026-01-30T14:00:00.000Z", "2026-01-30T09:00:00+0100": "2026-01-30T08:00:00.000Z",
		// A bare number could be a zxid or a Unix time, and a bare date any moment of its day.
		"": "", "42": "", "0": "", "2026-01-30": "", "0x": "", "0x8000000000000000": "", "0x-1": "", "25:00": "", "--5m": "",
	} {
		got, err := ParsePoint(text, now)
		if (err != nil) != (want == "") || err == nil && got.String() != want {
			t.Errorf("%q is %v, %v; want %q", text, got, err, want)
		}
		if again, err := ParsePoint(got.String(), time.Time{}); err != nil || again != got {
			t.Errorf("%v reads back as %v, %v", got, again, err)
		}
	}
}
