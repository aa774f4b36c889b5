package logging

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// bareLogger leaves out the time, so that whole lines can be compared.
func bareLogger(w io.Writer) *slog.Logger {
	dropTime := func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return a
	}
	return slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{ReplaceAttr: dropTime}))
}

func expectLog(t *testing.T, log *bytes.Buffer, want string) {
	t.Helper()
	if log.String() != want {
		t.Errorf("the log is\n%swant\n%s", log, want)
	}
	log.Reset()
}

func TestThrottleLimitsEachMessageAndLaterCountsTheRest(t *testing.T) {
	var log bytes.Buffer
	var now time.Time
	throttle := NewThrottle(bareLogger(&log), func() time.Time { return now })
	for range burst + 3 {
		throttle.Warn("often")
	}
	throttle.Alarm("rare")
	expectLog(t, &log, strings.Repeat("level=WARN msg=often\n", burst)+"level=ERROR msg=rare\n")

	now = now.Add(period + time.Second)
	throttle.Warn("often")
	throttle.Warn("often")
	throttle.Alarm("rare")
	expectLog(t, &log, "level=WARN msg=often suppressed=3\nlevel=WARN msg=often\nlevel=ERROR msg=rare\n")
}

func TestDeferredKeepsABoundedNumberForOneFlush(t *testing.T) {
	var log bytes.Buffer
	throttle := NewThrottle(bareLogger(&log), time.Now)
	var d Deferred
	want := ""
	for i := range 2 * maxDeferred {
		d.Warn(fmt.Sprint(i), "key", i)
		if i < maxDeferred {
			want += fmt.Sprintf("level=WARN msg=%d key=%d\n", i, i)
		}
	}
	d.Flush(throttle)
	d.Flush(throttle)
	expectLog(t, &log, want)
}

func TestQueueKeepsOrderAndAttributes(t *testing.T) {
	var log bytes.Buffer
	q := NewQueue(bareLogger(&log))
	q.Logger().With("id", 1).WithGroup("peer").Info("first", "id", 2)
	q.Logger().Debug("below the level")
	q.Logger().Warn("second")
	q.Flush()
	expectLog(t, &log, "level=INFO msg=first id=1 peer.id=2\nlevel=WARN msg=second\n")

	q.Logger().Info("last")
	q.Close()
	q.Logger().Info("too late")
	q.Flush()
	expectLog(t, &log, "level=INFO msg=last\n")
}

type blockedLog struct {
	bytes.Buffer
	unblocked chan struct{}
}

func (l *blockedLog) Write(p []byte) (int, error) {
	<-l.unblocked
	return l.Buffer.Write(p)
}

func TestBlockedLogDropsLinesAndSaysHowMany(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := &blockedLog{unblocked: make(chan struct{})}
		q := NewQueue(bareLogger(log))
		q.Logger().Info("stuck")
		synctest.Wait()
		for range queuedLines + 7 {
			q.Logger().Info("more")
		}
		close(log.unblocked)
		q.Close()
		text := log.String()
		if kept := strings.Count(text, "msg=more"); kept != queuedLines || strings.Count(text, "count=7\n") != 1 {
			t.Errorf("%d lines were kept, and the log begins\n%.200s", kept, text)
		}
	})
}

type brokenLog struct {
	bytes.Buffer
	isBroken bool
}

func (l *brokenLog) Write(p []byte) (int, error) {
	if l.isBroken {
		return 0, io.ErrClosedPipe
	}
	return l.Buffer.Write(p)
}

func TestBrokenLogSaysWhatItLostOnceItWorks(t *testing.T) {
	log := &brokenLog{isBroken: true}
	q := NewQueue(bareLogger(log))
	for range 3 {
		q.Logger().Info("lost")
	}
	q.Flush()
	log.isBroken = false
	q.Logger().Info("kept")
	q.Close()
	expectLog(t, &log.Buffer, "level=WARN msg=\"the log was too slow or broken, and lines were dropped\" count=3\nlevel=INFO msg=kept\n")
	if q.Lost() != 3 {
		t.Errorf("%d lines count as lost", q.Lost())
	}
}

func TestLevelChangesForLoggersThatExistAndSaysSo(t *testing.T) {
	var log bytes.Buffer
	q := NewQueue(bareLogger(&log))
	logger := q.Logger().With("id", 1)
	logger.Debug("hidden")
	q.ChangeLevel(slog.LevelDebug)
	logger.Debug("shown")
	q.ChangeLevel(slog.LevelError)
	logger.Warn("hidden")
	q.Close()
	expectLog(t, &log, `level=INFO msg="setting the log level" from=info to=debug
level=DEBUG msg=shown id=1
level=INFO msg="setting the log level" from=debug to=error
`)
}

func TestRationCountsWhatItLeftOutThoughNoLineFollows(t *testing.T) {
	var log bytes.Buffer
	ration := NewRation(bareLogger(&log), "often", 2)
	now := time.Now()
	described := 0
	describe := func() []slog.Attr {
		described++
		return []slog.Attr{slog.Int("n", described)}
	}
	for range 5 {
		ration.Log(now, describe)
	}
	ration.Tick(now.Add(period))
	expectLog(t, &log, "level=INFO msg=often n=1\nlevel=INFO msg=often n=2\n")

	ration.Tick(now.Add(period + time.Second))
	ration.Log(now.Add(2*period), describe)
	ration.Tick(now.Add(9 * period))
	expectLog(t, &log, "level=INFO msg=\"frequent lines were left out in the last minute\" line=often count=3\nlevel=INFO msg=often n=3\n")
}
