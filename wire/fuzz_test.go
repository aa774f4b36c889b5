package wire

import (
	"path"
	"testing"

	"github.com/paddock/paddock/internal/testkit/fuzztest"
)

// fuzzRequestLimit admits a multi with one operation of each kind.
const fuzzRequestLimit = 2000

func protocolOf(native bool) Protocol {
	if native {
		return Native
	}
	return ZooKeeper
}

// FuzzRequests holds that splitting the input changes nothing, and that what a
// server accepts survives the native encoding, in which it is forwarded.
// Like FuzzReplies, it has a seed for every operation of each protocol, alone or nested.
func FuzzRequests(f *testing.F) {
	for _, protocol := range []Protocol{Native, ZooKeeper} {
		g := newGenerator(protocol, 1)
		for _, op := range g.ops(isRequest) {
			r := g.requestFor(op, false)
			for _, inner := range g.innerOps(op) {
				r.Ops = append(r.Ops, g.requestFor(inner, true))
			}
			first := encodeRequests(protocol, 0, r)[lengthBytes:]
			f.Add(protocol == Native, first, encodeRequests(protocol, 0, g.request(2), g.request(3)))
		}
	}
	f.Fuzz(func(t *testing.T, native bool, first, rest []byte) {
		input := append(withLength(first), rest...)
		fuzztest.LimitAllocation(t, len(input))
		decode := func(step int) ([]Request, error) {
			return decodeRequests(&ServerCodec{Protocol: protocolOf(native), MaxRequestBytes: fuzzRequestLimit}, input, step)
		}
		whole, wholeErr := decode(len(input))
		split, splitErr := decode(1)
		same(t, split, whole, nil)
		if (wholeErr == nil) != (splitErr == nil) {
			t.Fatalf("whole: %v; split: %v", wholeErr, splitErr)
		}
		peeker := ServerCodec{Protocol: protocolOf(native), MaxRequestBytes: fuzzRequestLimit}
		if n, _, err := peeker.Decode(input, new(Request)); err == nil {
			peeker.PeekReads(input[n:], 8, func([]byte) {})
		}
		for _, r := range whole {
			if r.Refusal != OK {
				continue
			}
			var again Request
			body := AppendRequestBody(nil, &r)
			DecodeRequestBody(body, &again)
			if again.Refusal != OK || string(AppendRequestBody(nil, &again)) != string(body) {
				t.Fatalf("%+v came back as %+v", r, again)
			}
			if path := PathOfRequestBody(body); string(path) != string(again.Path) {
				t.Fatalf("%+v has the path %q at a glance", again, path)
			}
		}
	})
}

// withLength puts a length before content, so that a mutation may change its size.
func withLength(content []byte) []byte { return appendZKString(nil, content) }

func FuzzReplies(f *testing.F) {
	for _, protocol := range []Protocol{Native, ZooKeeper} {
		g := newGenerator(protocol, 1)
		for _, op := range g.ops(isReply) {
			r := g.result(op, false)
			for _, inner := range g.innerOps(op) {
				r.Results = append(r.Results, g.result(inner, true))
			}
			first := encodeReplies(protocol, r)[lengthBytes:]
			f.Add(protocol == Native, uint8(op), first, encodeReplies(protocol, g.failure(op)))
		}
	}
	f.Fuzz(func(t *testing.T, native bool, op uint8, first, rest []byte) {
		input := append(withLength(first), rest...)
		fuzztest.LimitAllocation(t, len(input))
		due := func(int) Op { return Op(op) }
		whole, _ := decodeReplies(protocolOf(native), input, len(input), due)
		split, _ := decodeReplies(protocolOf(native), input, 1, due)
		same(t, split, whole, nil)
		if native {
			again, err := decodeReplies(Native, encodeReplies(Native, whole...), len(input), due)
			same(t, again, whole, err)
		}
	})
}

func FuzzHandshake(f *testing.F) {
	for _, protocol := range []Protocol{Native, ZooKeeper} {
		f.Add(AppendHello(nil, &Hello{Protocol: protocol, Version: 1, Password: make([]byte, PasswordBytes)}))
		f.Add(AppendWelcome(nil, &Welcome{Protocol: protocol, Version: 1}))
	}
	f.Add(AppendWelcome(nil, &Welcome{Protocol: Native, Version: 1, Features: AllFeatures, Ensemble: 7}))
	f.Fuzz(func(t *testing.T, input []byte) {
		fuzztest.LimitAllocation(t, len(input))
		if hello, n, _ := DecodeHello(input); n > 0 {
			again, _, err := DecodeHello(AppendHello(nil, &hello))
			if hello.Password == nil {
				again.Password = nil // null and empty passwords are the same
			}
			same(t, []Hello{again}, []Hello{hello}, err)
		}
		if welcome, n, _ := DecodeWelcome(input); n > 0 {
			again, _, err := DecodeWelcome(AppendWelcome(nil, &welcome))
			same(t, []Welcome{again}, []Welcome{welcome}, err)
		}
	})
}

func FuzzACL(f *testing.F) {
	f.Add([]byte(openACL))
	f.Fuzz(func(t *testing.T, input []byte) {
		fuzztest.LimitAllocation(t, len(input))
		entries := ACLList(input).Decode()
		same(t, EncodeACL(entries).Decode(), entries, nil)
	})
}

func FuzzPath(f *testing.F) {
	f.Add("/a/b")
	f.Fuzz(func(t *testing.T, text string) {
		if !ValidPath([]byte(text)) {
			return
		}
		parent, _ := SplitPath([]byte(text))
		if path.Clean(text) != text || string(parent) != path.Dir(text) || !IsWithin([]byte(text), parent) {
			t.Fatalf("%q was accepted, with the parent %q", text, parent)
		}
	})
}
