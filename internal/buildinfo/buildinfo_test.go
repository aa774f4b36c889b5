package buildinfo

import (
	"testing"
	"time"
)

func TestTexts(t *testing.T) {
	info := Info{
		Version: "1.2.0~rc1+x", Commit: "0123456789abcdef", Modified: true,
		Date: time.Date(2026, 3, 9, 7, 5, 0, 0, time.UTC), Go: "go1.26", Platform: "linux/arm64",
	}
	for got, want := range map[string]string{
		info.String():    "paddock 1.2.0~rc1+x (commit 0123456789ab with changes, 2026-03-09, go1.26, linux/arm64)",
		info.ZooKeeper(): "3.9.5-paddock-1.2.0-rc1-x, built on 03/09/2026 07:05 UTC",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
