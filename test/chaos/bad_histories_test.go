package chaos

import "testing"

// expectOnlyGoodPasses expects the history named "good" to pass, and every other to fail.
func expectOnlyGoodPasses[H any](t *testing.T, check func(H) error, histories map[string]H) {
	t.Helper()
	for name, history := range histories {
		if err := check(history); (err == nil) != (name == "good") {
			t.Errorf("%s: the verdict is %v", name, err)
		}
	}
}

func TestOrderChecker(t *testing.T) {
	write := func(value int, version int32, zxid int64) request {
		return request{true, acknowledged, value, version, zxid}
	}
	read := func(value int, version int32, zxid int64) request {
		return request{false, acknowledged, value, version, zxid}
	}
	failed := func(value int, f outcome) request { return request{write: true, outcome: f, value: value} }
	expectOnlyGoodPasses(t, checkOrder, map[string][]request{
		"good": {
			write(1, 1, 5), failed(2, unknown), failed(3, unknown), read(3, 2, 9), failed(4, refused), write(5, 3, 10),
		},
		"writes swapped":                  {write(1, 2, 6), write(2, 1, 5)},
		"a read misses a write":           {write(1, 1, 5), read(0, 0, 5)},
		"a read shows a later write":      {read(1, 1, 4), write(1, 1, 5)},
		"time goes backwards":             {read(0, 0, 5), read(0, 0, 4)},
		"a write applies twice":           {write(1, 1, 5), write(2, 3, 7)},
		"a refused write applies":         {failed(1, refused), write(2, 2, 7)},
		"an uncertain write applies late": {failed(1, unknown), read(0, 0, 5), read(1, 1, 6)},
	})
}

func TestLedgerChecker(t *testing.T) {
	entries := []entry{{"a", acknowledged}, {"b", unknown}, {"c", unknown}, {"d", refused}}
	expectOnlyGoodPasses(t, func(found []string) error { return checkLedger(entries, found) }, map[string][]string{
		"good": {"a", "b"}, "lost": {"b"}, "refused but made": {"a", "d"}, "from nowhere": {"a", "e"},
	})
}

func TestWatchCheckers(t *testing.T) {
	expectOnlyGoodPasses(t, checkOneShot, map[string]oneShot{
		"good":      {3, []watchedRead{{0, 3, 0}, {0, 3, 1}, {1, 5, 1}}},
		"lost":      {3, []watchedRead{{0, 4, 0}}},
		"early":     {3, []watchedRead{{1, 3, 1}}},
		"backwards": {3, []watchedRead{{0, 2, 0}}},
	})
	expectOnlyGoodPasses(t, checkPersistent, map[string][]watchedRead{
		"good":     {{0, 10, 1}, {1, 11, 1}, {2, 14, 5}},
		"lost":     {{0, 10, 0}, {1, 12, 1}},
		"repeated": {{0, 10, 0}, {2, 11, 2}},
	})
	expectOnlyGoodPasses(t, checkStream, map[string][]int32{"good": {4, 5, 6}, "gap": {4, 6}, "repeat": {4, 4}})
}

func TestLockChecker(t *testing.T) {
	expectOnlyGoodPasses(t, checkLock, map[string][]lockHold{
		"good":             {{5, 6, 30, 31}, {1, 2, 10, 11}, {7, 7, 20, 0}},
		"two holders":      {{1, 4, 10, 0}, {3, 5, 20, 0}},
		"tokens fall":      {{1, 2, 20, 0}, {3, 4, 10, 0}},
		"one token, twice": {{1, 2, 10, 0}, {3, 4, 10, 0}},
		"a fence leaks":    {{1, 2, 10, 25}, {3, 4, 20, 21}},
	})
}

func TestEphemeralChecker(t *testing.T) {
	expectOnlyGoodPasses(t, checkEphemeral, map[string]ephemeralLookup{
		"good":       {1, "expired", false},
		"outlives":   {1, "closed", true},
		"goes early": {1, "", false},
	})
}

func TestReplicaChecker(t *testing.T) {
	expectOnlyGoodPasses(t, checkReplicas, map[string][]replica{
		"good":     {{"1: 2", 3}, {"1: 2", 3}},
		"digests":  {{"1: 2", 3}, {"1: 4", 3}},
		"contents": {{"1: 2", 3}, {"1: 2", 4}},
		"silence":  {{}, {}},
	})
}

func TestExitChecker(t *testing.T) {
	type exit struct {
		code        int
		log         string
		diskWasFull bool
	}
	const full = "write: no space left on device\n"
	expectOnlyGoodPasses(t, func(e exit) error { return checkExit(e.code, e.log, e.diskWasFull) }, map[string]exit{
		"good":          {1, "stopping\n" + full, true},
		"no fault":      {1, full, false},
		"another cause": {1, full + "the log is damaged\n", true},
		"a signal":      {-1, full, true},
		"a panic":       {1, "panic: " + full, true},
	})
}
