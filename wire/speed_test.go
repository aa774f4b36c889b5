package wire

import "testing"

const batchSize = 128

// stages returns the four steps of an exchange, each for one batch of messages.
func stages(t testing.TB, protocol Protocol, request Request, reply Reply) map[string]func() {
	encoder, decoder := RequestEncoder{Protocol: protocol}, ReplyDecoder{Protocol: protocol}
	server := ServerCodec{Protocol: protocol, MaxRequestBytes: testRequestLimit}
	var requests, replies []byte
	var gotRequest Request
	var gotReply Reply
	steps := map[string]func(){
		"encodeRequest": func() {
			requests = requests[:0]
			for request.ID = 1; request.ID <= batchSize; request.ID++ {
				requests = encoder.Append(requests, &request)
			}
			encoder.Seal(requests)
		},
		"decodeRequest": func() {
			for rest := requests; len(rest) > 0; {
				n, ok, err := server.Decode(rest, &gotRequest)
				rest = rest[n:]
				if !ok || gotRequest.Refusal != OK {
					t.Fatal(err, gotRequest.Refusal)
				}
			}
		},
		"encodeReply": func() {
			replies = replies[:0]
			for reply.ID = 1; reply.ID <= batchSize; reply.ID++ {
				replies = server.AppendReply(replies, &reply)
			}
			server.Seal(replies)
		},
		"decodeReply": func() {
			for rest := replies; len(rest) > 0; {
				n, err := decoder.Decode(rest, request.Op, &gotReply)
				rest = rest[n:]
				if n == 0 {
					t.Fatal(err)
				}
			}
		},
	}
	steps["encodeRequest"]()
	steps["encodeReply"]()
	return steps
}

func TestSteadyCodingDoesNotAllocate(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol Protocol) {
		g := newGenerator(protocol, 1)
		for range 100 {
			request := g.request(1)
			if request.Op == OpReconfig || request.Op == OpWhoAmI { // rare, and allowed to
				continue
			}
			for name, step := range stages(t, protocol, request, g.result(request.Op, false)) {
				if allocs := testing.AllocsPerRun(3, step); allocs > 0 {
					t.Errorf("%s of %v: %v allocations", name, request.Op, allocs)
				}
			}
		}
	})
}

func BenchmarkCodec(b *testing.B) {
	path, data := []byte("/load/key-000001"), make([]byte, 100)
	stat := Stat{Czxid: 1<<32 + 5, Mzxid: 1<<32 + 900_000, Ctime: 1.8e12, Mtime: 1.8e12 + 5000, Version: 90, DataLength: 100}
	for _, protocol := range []Protocol{Native, ZooKeeper} {
		for _, op := range []Op{OpGetData, OpSetData} {
			steps := stages(b, protocol, Request{Op: op, Path: path, Data: data}, Reply{Op: op, Data: data, HasStat: protocol == ZooKeeper, Stat: stat})
			for _, name := range []string{"encodeRequest", "decodeRequest", "encodeReply", "decodeReply"} {
				b.Run(protocol.String()+"/"+op.String()+"/"+name, func(b *testing.B) {
					b.ReportAllocs()
					for n := 0; n < b.N; n += batchSize {
						steps[name]()
					}
				})
			}
		}
	}
}
