package peer

import (
	"bytes"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"testing"
	"time"
)

// readFrame reads as a peer that shares no code with the transport.
func readFrame(t *testing.T, conn net.Conn) (frameKind, []byte) {
	t.Helper()
	var header uint32
	must(t, binary.Read(conn, binary.LittleEndian, &header))
	payload := make([]byte, header<<4>>4)
	_, err := io.ReadFull(conn, payload)
	must(t, err)
	return frameKind(header >> 28), payload
}

func posedLink(t *testing.T, adjust func(*limits)) (*node, *Link, net.Conn) {
	a := newNode(t, 1, func(_ *Config, l *limits) { adjust(l) })
	conn, _ := pose(a, 1, 0)
	return a, a.expect(Up).Link, conn
}

func TestPacedMessagesArriveWholeAndInOrder(t *testing.T) {
	for name, setting := range map[string]func(*Config, *limits){"plain": func(*Config, *limits) {}, "tls": mutualTLS(t, "127.0.0.1")} {
		t.Run(name, func(t *testing.T) {
			a, b := newNode(t, 1, setting), newNode(t, 2, setting)
			introduce(a, b)
			link := a.expect(Up).Link
			b.expect(Up)
			rng := rand.New(rand.NewPCG(1, 1))
			noise := make([]byte, 4<<20)
			_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
			var want, got [][]byte
			for i := range 500 {
				m := noise[i:][:2+rng.IntN(1<<rng.IntN(22))]
				want = append(want, m)
				split := rng.IntN(len(m))
				link.SendPaced(m[:split], m[split:])
				link.Send(nil, []byte("x"))
				link.Flush()
			}
			for len(got) < 2*len(want) {
				got = append(got, b.expect(Messages).Messages...)
			}
			got = slices.DeleteFunc(got, func(m []byte) bool { return len(m) == 1 })
			if !slices.EqualFunc(got, want, bytes.Equal) {
				t.Error("the paced messages differ")
			}
		})
	}
}

func TestPromptMessageWaitsBehindOneWindowAtMost(t *testing.T) {
	_, link, conn := posedLink(t, func(*limits) {})
	link.SendPaced(nil, make([]byte, 1<<20))
	link.SendPaced(nil, []byte("discarded"))
	link.DiscardPaced()
	link.SendPaced(nil, []byte("next"))
	link.Send(nil, []byte("prompt"))
	link.Flush()
	var wholes []string
	for partBytes, unanswered := 0, 0; len(wholes) < 2; {
		switch kind, payload := readFrame(t, conn); kind {
		case markFrame:
			unanswered++
		case wholeFrame:
			wholes = append(wholes, string(payload))
			if want := []int{minWindowBytes, 1 << 20}[len(wholes)-1]; partBytes != want {
				t.Errorf("%q came after %d bytes, want %d", payload, partBytes, want)
			}
		default:
			partBytes += len(payload)
		}
		for ; len(wholes) > 0 && unanswered > 0; unanswered-- {
			_, err := conn.Write(appendFrameHeader(nil, receiptFrame, 0))
			must(t, err)
		}
	}
	if !slices.Equal(wholes, []string{"prompt", "next"}) {
		t.Errorf("received %q", wholes)
	}
}

func TestBadFramesEndALink(t *testing.T) {
	for name, c := range map[string]struct {
		frames []byte
		reason error
	}{
		"unknown kind":    {appendFrameHeader(nil, receiptFrame+1, 0), errBadFrame},
		"empty part":      {appendFrameHeader(nil, partFrame, 0), errBadFrame},
		"mark with bytes": {appendFrameHeader(nil, markFrame, 1), errBadFrame},
		"stray receipt":   {appendFrameHeader(nil, receiptFrame, 0), errStrayReceipt},
		"too many parts": {
			appendFrameHeader(append(appendFrameHeader(nil, partFrame, 1), 0), lastPartFrame, maxMessageBytes), errTooLarge,
		},
	} {
		t.Run(name, func(t *testing.T) {
			a, _, conn := posedLink(t, func(*limits) {})
			_, err := conn.Write(c.frames)
			must(t, err)
			a.expect(Down)
			a.awaitLog(c.reason)
		})
	}
}

func TestPartOfAMessageIsReported(t *testing.T) {
	a, _, conn := posedLink(t, func(*limits) {})
	_, err := conn.Write(append(appendFrameHeader(nil, wholeFrame, 100), 'x'))
	must(t, err)
	eventually(t, "an event", func() bool { return len(a.events) > 0 })
	if e := <-a.events; e.Kind != Messages || len(e.Messages) != 0 {
		t.Errorf("got %+v", e)
	}
}

// The repeats are whole frames, so the first release understands them.
func TestHeartbeatIsRepeatedUntilPatienceEnds(t *testing.T) {
	const pulses = 50
	a, link, conn := posedLink(t, func(l *limits) {
		l.pulse = 2 * time.Millisecond
		l.patience = pulses * l.pulse
	})
	link.SendHeartbeat([]byte("beat"))
	link.Flush()
	got, _ := io.ReadAll(conn)
	// The close may overtake the last few.
	if frames := bytes.Count(got, []byte("\x04\x00\x00\x00beat")); frames < 2 || frames > pulses || 8*frames != len(got) {
		t.Errorf("received %q", got)
	}
	a.awaitLog(errCallerStuck)
}

func TestSilenceLimitFollowsTheTimeout(t *testing.T) {
	limits := (&Config{Timeout: time.Minute}).limits()
	if limits.silence < time.Minute || limits.pulse > time.Second {
		t.Errorf("the limits are %+v", limits)
	}
}

func TestLongTimeoutDoesNotSlowTheCallsToAMachineThatIsDown(t *testing.T) {
	short, long := Config{Timeout: time.Second}, Config{Timeout: time.Minute}
	if dial := long.limits().dial; dial == 0 || dial > short.limits().dial {
		t.Errorf("a call may take %v", dial)
	}
}

// saturate keeps a window full on a modelled link with an endless queue. It
// returns the share of the link that was used, and the longest wait in the queue.
func saturate(w *window, start time.Time, bytesPerSecond float64, roundTrip time.Duration) (float64, time.Duration) {
	const span = time.Minute
	var receipts []time.Time
	var longestWait time.Duration
	before := w.read
	now, freeAt := start, start
	for now.Sub(start) < span {
		w.refresh(now)
		for more := true; more; {
			size := max(0, w.room())
			w.sent += int64(size)
			freeAt = slices.MaxFunc([]time.Time{freeAt, now}, time.Time.Compare)
			freeAt = freeAt.Add(time.Duration(float64(size) / bytesPerSecond * float64(time.Second)))
			longestWait = max(longestWait, freeAt.Sub(now))
			if w.markIfDue(now) {
				receipts = append(receipts, freeAt.Add(roundTrip))
			}
			more = size > 0
		}
		now, receipts = receipts[0], receipts[1:]
		w.takeReceipt(now)
	}
	used := float64(w.read-before) / bytesPerSecond / span.Seconds()
	for range receipts {
		w.takeReceipt(now)
	}
	return used, longestWait
}

func TestWindowFillsALinkAndKeepsItsQueueShort(t *testing.T) {
	const ms = time.Millisecond
	var w window // carried over, as if the link changed
	now := time.Unix(1000, 0)
	for _, link := range []struct {
		megabits  float64
		roundTrip time.Duration
	}{{1000, ms / 5}, {5, ms}, {100, 200 * ms}, {5, 300 * ms}, {100, 20 * ms}} {
		now = now.Add(time.Hour)
		used, wait := saturate(&w, now, link.megabits*1e6/8, link.roundTrip)
		if used < 0.7 || wait > 3*queueDelay+link.roundTrip {
			t.Errorf("%+v: %.2f of the link is used, and bytes wait %v", link, used, wait)
		}
	}
}
