package servertest

import (
	"net"
	"slices"
	"testing"
	"time"

	"github.com/paddock/paddock/wire"
)

// Raw is a session that sends requests as they are, with none of the client's
// checks, and acknowledges no result unless told to.
type Raw struct {
	Conn    net.Conn
	Welcome wire.Welcome // zero if the server hung up instead
	LastID  int64
	Acked   int64
	Events  []wire.Reply // the notifications and stream events so far

	t       testing.TB
	in      []byte
	encoder wire.RequestEncoder
	decoder wire.ReplyDecoder
}

// DialRaw connects and says hello, for a new session unless hello names one.
func DialRaw(t testing.TB, address string, hello wire.Hello) *Raw {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(Patience))
	r := &Raw{Conn: conn, t: t}
	r.encoder.Protocol, r.decoder.Protocol = hello.Protocol, hello.Protocol
	hello.Timeout = 40_000
	hello.Version = wire.NativeVersion
	hello.Features = wire.FeatureExactlyOnce
	_, _ = conn.Write(wire.AppendHello(nil, &hello)) // a refusal shows as no welcome
	for r.fill(0) {
		if welcome, n, _ := wire.DecodeWelcome(r.in); n > 0 {
			r.Welcome, r.in = welcome, r.in[n:]
			break
		}
	}
	return r
}

// fill reads more, and never over the bytes that earlier replies alias.
func (r *Raw) fill(need int) bool {
	r.in = slices.Grow(r.in, max(need-len(r.in), 4096))
	n, _ := r.Conn.Read(r.in[len(r.in):cap(r.in)])
	r.in = r.in[:len(r.in)+n]
	return n > 0
}

// Ask sends the requests together, and returns their replies: fewer if the server hangs up.
func (r *Raw) Ask(requests ...wire.Request) (replies []wire.Reply) {
	r.t.Helper()
	var out []byte
	r.encoder.Acked = r.Acked
	for _, request := range requests {
		r.LastID++
		request.ID = r.LastID
		out = r.encoder.Append(out, &request)
	}
	r.encoder.Seal(out)
	go r.Conn.Write(out) //nolint:errcheck // a failure shows as missing replies
	for len(replies) < len(requests) {
		var reply wire.Reply
		n, err := r.decoder.Decode(r.in, requests[len(replies)].Op, &reply)
		r.in = r.in[n:]
		switch {
		case err != nil:
			r.t.Fatal(err)
		case n == 0:
			if !r.fill(r.decoder.Need) {
				return replies
			}
		case reply.Op == wire.OpNotification || reply.Op == wire.OpStreamEvent:
			r.Events = append(r.Events, reply)
		default:
			replies = append(replies, reply)
		}
	}
	return replies
}

// Expect checks that each request has the outcome want, and returns the last reply.
func (r *Raw) Expect(want wire.Code, requests ...wire.Request) wire.Reply {
	r.t.Helper()
	replies := r.Ask(requests...)
	for i := range requests {
		if i == len(replies) {
			r.t.Fatalf("request %d, %v %.40q: no reply, want %q", i, requests[i].Op, requests[i].Path, want)
		} else if got := replies[i].Err; got != want {
			r.t.Fatalf("request %d, %v %.40q: got %q, want %q", i, requests[i].Op, requests[i].Path, got, want)
		}
	}
	return replies[len(replies)-1]
}
