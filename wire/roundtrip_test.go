package wire

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"testing"
)

const testRequestLimit = 1 << 20

func eachProtocol(t *testing.T, test func(*testing.T, Protocol)) {
	for _, protocol := range []Protocol{Native, ZooKeeper} {
		t.Run(protocol.String(), func(t *testing.T) { test(t, protocol) })
	}
}

func orNil[T any](s []T) []T {
	if len(s) == 0 {
		return nil
	}
	return slices.Clone(s)
}

// keptRequest copies r out of the decoder's reach, without the empty slices that reuse leaves.
func keptRequest(r Request) Request {
	r.Ops, r.Watches = orNil(r.Ops), orNil(r.Watches)
	for i := range r.Ops {
		r.Ops[i] = keptRequest(r.Ops[i])
	}
	return r
}

func keptReply(r Reply) Reply {
	r.Names, r.Entries, r.Results = orNil(r.Names), orNil(r.Entries), orNil(r.Results)
	for i := range r.Results {
		r.Results[i] = keptReply(r.Results[i])
	}
	return r
}

func encodeRequests(protocol Protocol, acked int64, requests ...Request) []byte {
	e := RequestEncoder{Protocol: protocol, Acked: acked}
	var b []byte
	for i := range requests {
		b = e.Append(b, &requests[i])
	}
	e.Seal(b)
	return b
}

func encodeReplies(protocol Protocol, replies ...Reply) []byte {
	c := ServerCodec{Protocol: protocol}
	var b []byte
	for i := range replies {
		b = c.AppendReply(b, &replies[i])
	}
	c.Seal(b)
	return b
}

// decodeRequests gives c the input in pieces of step bytes, and only when it has what it said it needs.
func decodeRequests(c *ServerCodec, input []byte, step int) (requests []Request, err error) {
	var r Request
	for used, arrived := 0, 0; arrived < len(input); {
		arrived = min(arrived+step, len(input))
		for ok := arrived-used >= c.Need; ok; {
			var n int
			n, ok, err = c.Decode(input[used:arrived:arrived], &r)
			if err != nil {
				return requests, err
			}
			used += n
			if ok {
				requests = append(requests, keptRequest(r))
			}
		}
	}
	return requests, nil
}

func decodeReplies(protocol Protocol, input []byte, step int, due func(i int) Op) (replies []Reply, err error) {
	d := ReplyDecoder{Protocol: protocol}
	var r Reply
	for used, arrived := 0, 0; arrived < len(input); {
		arrived = min(arrived+step, len(input))
		for {
			n, err := d.Decode(input[used:arrived:arrived], due(len(replies)), &r)
			if err != nil {
				return replies, err
			}
			if n == 0 {
				break
			}
			used, replies = used+n, append(replies, keptReply(r))
		}
	}
	return replies, nil
}

func same[T any](t *testing.T, got, want []T, err error) {
	t.Helper()
	if err != nil || len(got) != len(want) {
		t.Fatalf("got %d of %d messages, and %v", len(got), len(want), err)
	}
	for i := range want {
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Fatalf("message %d:\n got %+v\nwant %+v", i, got[i], want[i])
		}
	}
}

// sample makes enough messages to fill several frames, with ids that mostly follow each other.
func sample[T any](g generator, message func(id int64) T) []T {
	messages := make([]T, 1500)
	var id int64
	for i := range messages {
		id++
		switch g.IntN(500) {
		case 0, 1:
			messages[i] = message(0)
		case 2:
			id += g.Int64N(1 << 40)
			fallthrough
		default:
			messages[i] = message(id)
		}
	}
	return messages
}

func TestRequestsRoundTrip(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol Protocol) {
		for seed := range uint64(4) {
			g := newGenerator(protocol, seed)
			want := sample(g, g.request)
			input := encodeRequests(protocol, 300, want...)
			for _, step := range []int{1, 2 + g.IntN(500), len(input)} {
				c := ServerCodec{Protocol: protocol, MaxRequestBytes: testRequestLimit}
				got, err := decodeRequests(&c, input, step)
				same(t, got, want, err)
				if protocol == Native && c.Acked != 300 {
					t.Fatalf("acked is %d", c.Acked)
				}
			}
		}
	})
}

func TestRepliesRoundTrip(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol Protocol) {
		for seed := range uint64(4) {
			g := newGenerator(protocol, seed)
			want := sample(g, g.reply)
			input := encodeReplies(protocol, want...)
			for _, step := range []int{1, 2 + g.IntN(500), len(input)} {
				got, err := decodeReplies(protocol, input, step, func(i int) Op { return want[i%len(want)].Op })
				same(t, got, want, err)
			}
		}
	})
}

func TestEverySizePrefix(t *testing.T) {
	for _, boundary := range []int{1 << 7, 1 << 14} {
		for size := boundary - 20; size < boundary+5; size++ {
			for _, r := range []Request{
				{ID: 1, Op: OpSetData, Path: []byte("/a"), Data: bytes.Repeat([]byte{7}, size)},
				{ID: 1, Op: OpChildrenPage, Path: []byte("/a"), Cursor: bytes.Repeat([]byte{7}, size)},
			} {
				var e RequestEncoder
				want := e.AppendBody(nil, 1, AppendRequestBody(nil, &r))
				e.Seal(want)
				if !bytes.Equal(encodeRequests(Native, 0, r), want) {
					t.Fatalf("%v with %d bytes is encoded in two ways", r.Op, size)
				}
			}
		}
	}
}

func TestTruncatedBodiesAreRefused(t *testing.T) {
	g := newGenerator(Native, 9)
	var request Request
	var reply Reply
	for range 300 {
		whole, answer := g.request(1), g.reply(1)
		body := AppendRequestBody(nil, &whole)
		for n := range body {
			DecodeRequestBody(body[:n], &request)
			if request.Refusal != ErrMarshalling {
				t.Fatalf("%v cut at %d of %d: %v", whole.Op, n, len(body), request.Refusal)
			}
		}
		body = AppendReplyBody(nil, &answer)
		for n := range body {
			if DecodeReplyBody(body[:n], &reply) == nil {
				t.Fatalf("a reply to %v cut at %d of %d was taken", answer.Op, n, len(body))
			}
		}
	}
}

func TestNativeConnectionSurvivesBadRequests(t *testing.T) {
	input := encodeRequests(Native, 0,
		Request{ID: 1, Op: OpSetData, Data: make([]byte, 500)},
		Request{ID: 2, Op: 200},
		Request{ID: 3, Op: OpCheck},
		Request{ID: 4, Op: OpPing, Flags: 0x80},
		Request{ID: 5, Op: OpMulti, Ops: []Request{{Op: OpMulti}}},
		Request{ID: 6, Op: OpPing})
	for _, step := range []int{1, len(input)} {
		c := ServerCodec{Protocol: Native, MaxRequestBytes: 100}
		got, err := decodeRequests(&c, input, step)
		same(t, got, []Request{
			{ID: 1, Refusal: ErrTooLarge}, {ID: 2, Refusal: ErrUnimplemented}, {ID: 3, Refusal: ErrUnimplemented},
			{ID: 4, Op: OpPing, Flags: 0x80, Refusal: ErrMarshalling}, {ID: 5, Op: OpMulti, Refusal: ErrMarshalling}, {ID: 6, Op: OpPing},
		}, err)
	}
}

func TestBrokenNativeFramesEndTheConnection(t *testing.T) {
	for name, input := range map[string]string{
		"no header":        "00000000",
		"request overruns": "00000004 01 00 05 0a",
		"id would wrap":    "0000000d ffffffffffffffff7f 00 02 0a00",
	} {
		c := ServerCodec{Protocol: Native, MaxRequestBytes: 100}
		if _, err := decodeRequests(&c, unhex(t, input), 1); !errors.Is(err, ErrProtocol) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestHandshakesRoundTrip(t *testing.T) {
	password := [PasswordBytes]byte{1, 2, 3}
	for size, want := range map[int]Hello{
		48: {LastZxid: 5, Timeout: 6, Session: -7, Password: password[:]},
		49: {Password: password[:], HasReadOnly: true, ReadOnly: true},
		51: {Protocol: Native, Password: password[:], HasReadOnly: true, Version: 1, Features: FeatureExactlyOnce},
	} {
		checkHandshake(t, AppendHello(nil, &want), size, want, DecodeHello)
	}
	for size, want := range map[int]Welcome{
		40: {Timeout: 6, Session: -7, Password: password},
		41: {HasReadOnly: true, ReadOnly: true},
		48: {Protocol: Native, HasReadOnly: true, Version: 1, Features: 1, MaxRequestBytes: 2, WindowRequests: 3, WindowBytes: 4, LastWriteID: 500},
	} {
		checkHandshake(t, AppendWelcome(nil, &want), size, want, DecodeWelcome)
	}
	if _, _, err := DecodeHello([]byte("GET / HTTP/1.1\r\n")); !errors.Is(err, ErrProtocol) {
		t.Errorf("HTTP gave %v", err)
	}
}

func checkHandshake[T any](t *testing.T, frame []byte, size int, want T, decode func([]byte) (T, int, error)) {
	t.Helper()
	for cut := range frame {
		if _, n, err := decode(frame[:cut]); n != 0 || err != nil {
			t.Fatalf("%d bytes of %+v gave %d, %v", cut, want, n, err)
		}
	}
	got, n, err := decode(append(frame, 0xff))
	same(t, []T{got}, []T{want}, err)
	if n != size {
		t.Fatalf("%+v took %d bytes, want %d", want, n, size)
	}
}
