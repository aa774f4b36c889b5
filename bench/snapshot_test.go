package bench

import "testing"

func TestOnlyANewOrGrownFileCountsAsASnapshot(t *testing.T) {
	before := fileSizes{"a": 10, "b": 5}
	for _, c := range []struct {
		now  fileSizes
		want bool
	}{
		{fileSizes{"a": 10, "b": 5}, false},
		{fileSizes{"b": 5}, false},
		{fileSizes{"a": 10, "b": 6}, true},
		{fileSizes{"b": 5, "c": 0}, true},
	} {
		if got := c.now.writtenSince(before); got != c.want {
			t.Errorf("%v gave %v", c.now, got)
		}
	}
}
