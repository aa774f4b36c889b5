package wire

import (
	"path"
	"testing"
)

const fuzzSeeds = 40

func protocolOf(native bool) Protocol {
	if native {
		return Native
	}
	return ZooKeeper
}

// FuzzRequests holds that splitting the input changes nothing, and that what a
// server accepts survives the native encoding, in which it is forwarded.
func FuzzRequests(f *testing.F) {
	for seed := range uint64(fuzzSeeds) {
		g := newGenerator(protocolOf(seed%2 == 0), seed)
		f.Add(g.protocol == Native, encodeRequests(g.protocol, 0, g.request(1), g.request(2)))
	}
	f.Fuzz(func(t *testing.T, native bool, input []byte) {
		decode := func(step int) ([]Request, error) {
			return decodeRequests(&ServerCodec{Protocol: protocolOf(native), MaxRequestBytes: 600}, input, step)
		}
		whole, wholeErr := decode(len(input))
		split, splitErr := decode(1)
		if same(t, split, whole, nil); (wholeErr == nil) != (splitErr == nil) {
			t.Fatalf("whole: %v; split: %v", wholeErr, splitErr)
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
		}
	})
}

func FuzzReplies(f *testing.F) {
	for seed := range uint64(fuzzSeeds) {
		g := newGenerator(protocolOf(seed%2 == 0), seed)
		reply := g.reply(1)
		f.Add(g.protocol == Native, uint8(reply.Op), encodeReplies(g.protocol, reply))
	}
	f.Fuzz(func(t *testing.T, native bool, op uint8, input []byte) {
		due := func(int) Op { return Op(op) }
		whole, _ := decodeReplies(protocolOf(native), input, len(input), due)
		split, _ := decodeReplies(protocolOf(native), input, 1, due)
		if same(t, split, whole, nil); native {
			again, err := decodeReplies(Native, encodeReplies(Native, whole...), len(input), due)
			same(t, again, whole, err)
		}
	})
}

func FuzzHandshake(f *testing.F) {
	f.Add(AppendHello(nil, &Hello{Protocol: Native, Version: 1}))
	f.Add(AppendWelcome(nil, &Welcome{Protocol: Native, Version: 1}))
	f.Fuzz(func(t *testing.T, input []byte) {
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
