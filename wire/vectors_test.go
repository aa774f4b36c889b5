package wire

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"reflect"
	"testing"
)

const vectorsFile = "../docs/protocol-vectors.json"

var writeVectors = flag.Bool("write-vectors", false, "write "+vectorsFile+" anew")

// vector is one of a hello, a welcome, requests and replies.
type vector struct {
	name     string
	hello    *Hello
	welcome  *Welcome
	acked    int64
	requests []Request
	replies  []Reply
}

// pageVectors are the examples of docs/protocol.md.
func pageVectors() []vector {
	const session = 0x0100000000000001
	path, password := []byte("/a"), []byte("0123456789abcdef")
	welcome := Welcome{
		Protocol: Native, Timeout: 10_000, Session: session, Password: [PasswordBytes]byte(password), Version: 1,
		Features: FeatureExactlyOnce, MaxRequestBytes: 1<<20 - 1, WindowRequests: WindowRequests, WindowBytes: WindowBytes,
	}
	resumed := welcome
	resumed.Features = FeatureExactlyOnce | FeatureEnsemble | FeatureStreamACLs
	resumed.LastWriteID, resumed.Ensemble = 8, 0x1122334455667788
	created := Stat{Czxid: 5, Mzxid: 5, Pzxid: 5, Ctime: 1000, Mtime: 1000, DataLength: 2}
	parent := Stat{Czxid: 5, Mzxid: 6, Pzxid: 8, Ctime: 1000, Mtime: 2000, Version: 1, Cversion: 1, DataLength: 2, NumChildren: 1}
	return []vector{
		{name: "hello", hello: &Hello{
			Protocol: Native, Timeout: 10_000, Password: make([]byte, PasswordBytes), Version: 1, Features: FeatureExactlyOnce,
		}},
		{name: "welcome", welcome: &welcome},
		{name: "requests", requests: []Request{
			{ID: 1, Op: OpCreate, Path: path, Data: []byte("hi")},
			{ID: 2, Op: OpGetData, Flags: FlagWatch | FlagStat, Path: path},
		}},
		{name: "replies", replies: []Reply{
			{ID: 1, Zxid: 5, Op: OpCreate, Path: path},
			{ID: 2, Zxid: 5, Op: OpGetData, Data: []byte("hi"), HasStat: true, Stat: created},
		}},
		{name: "multi", acked: 2, requests: []Request{
			{ID: 3, Op: OpMulti, Ops: []Request{{Op: OpCheckAbsent, Path: []byte("/b")}, {Op: OpSetData, Path: path}}},
		}},
		{name: "failure", replies: []Reply{
			{Op: OpNotification, Zxid: 6, Event: NodeDataChanged, Path: path},
			{ID: 3, Zxid: 7, Op: OpMulti, Err: ErrBadVersion, Path: path, Index: 1, Version: 1},
		}},
		{name: "open-stream", acked: 3, requests: []Request{
			{ID: 4, Op: OpOpenStream, Flags: FlagRecursive, Path: path, Zxid: 5, Stream: 1},
		}},
		{name: "stream", replies: []Reply{
			{ID: 4, Zxid: 7, Op: OpOpenStream},
			{Zxid: 6, Op: OpStreamEvent, Stream: 1, Entries: []Entry{
				{NodeDataChanged, path, []byte("yo"), Stat{Mzxid: 6, Mtime: 2000, Version: 1}},
			}},
			{Zxid: 7, Op: OpStreamEvent, Stream: 1},
		}},
		{name: "page", acked: 4, requests: []Request{{ID: 5, Op: OpTreePage, Path: path, Limit: 1}}},
		{name: "page-reply", replies: []Reply{
			{ID: 5, Zxid: 8, Op: OpTreePage, Path: path, Entries: []Entry{{0, path, []byte("yo"), parent}}, More: true},
		}},
		{name: "next-page", acked: 5, requests: []Request{{ID: 6, Op: OpTreePage, Path: path, Limit: 1, Cursor: path}}},
		{name: "resume-hello", hello: &Hello{
			Protocol: Native, LastZxid: 8, Timeout: 10_000, Session: session, Password: password, Version: 1, Features: resumed.Features,
		}},
		{name: "resume-welcome", welcome: &resumed},
		{name: "resend", acked: 6, requests: []Request{
			{Op: OpSetWatches, Zxid: 8, Watches: []Watch{{WatchChildren, path}}},
			{ID: 7, Op: OpGetData, Path: path},
			{ID: 8, Op: OpSetData, Path: path, Data: []byte("ok"), Version: 1},
		}},
		{name: "resent-replies", replies: []Reply{
			{Zxid: 10, Op: OpSetWatches},
			{ID: 7, Zxid: 10, Op: OpGetData, Err: ErrReadOvertaken, Index: -1},
			{ID: 8, Zxid: 9, Op: OpSetData},
		}},
	}
}

// sampleRequest has a value for every field, of which the codec takes the operation's own.
func sampleRequest(op Op) Request {
	r := Request{
		ID: 300, Op: op, Path: []byte("/café"), Scheme: []byte("digest"), Data: []byte{0, 0xff}, Version: -1,
		ACL:  EncodeACL([]ACL{{Perms: PermRead, Scheme: "ip", ID: "10.0.0.0/8"}}),
		Mode: PersistentTTL, TTL: 60_000, WatchKind: WatchRecursive, Zxid: 1<<32 + 2, Limit: 1000, Stream: 200,
		Cursor:  []byte("/café/a"),
		Watches: []Watch{{WatchData, []byte("/a")}, {WatchExists, []byte("/b")}},
		Members: &MembershipChange{Leaving: []byte("3"), FromVersion: -1},
	}
	for _, inner := range innerOps(op) {
		r.Ops = append(r.Ops, sampleRequest(inner))
	}
	return r
}

func sampleReply(op Op) Reply {
	const zxid = 1<<32 + 9
	stat := Stat{
		Czxid: zxid - 7, Mzxid: zxid - 2, Pzxid: zxid, Ctime: 1_700_000_000_000, Mtime: 1_700_000_000_500,
		Version: 3, Cversion: 4, Aversion: 1, DataLength: 2, NumChildren: 2,
	}
	request := sampleRequest(OpCreate)
	r := Reply{
		ID: request.ID, Zxid: zxid, Op: op, Path: request.Path, Data: request.Data, ACL: request.ACL, Stream: request.Stream,
		Names: [][]byte{[]byte("a"), []byte("b")}, Count: 2, Identities: []Identity{{"digest", "ann"}},
		Entries: []Entry{{0, request.Path, request.Data, stat}}, Event: NodeDeleted, More: true,
		HasStat: op.has(traitAlwaysStat), Stat: stat,
	}
	if op == OpStreamEvent {
		r.Entries = []Entry{
			{NodeCreated, []byte("/a"), []byte{}, Stat{Mzxid: zxid, Mtime: stat.Mtime}},
			{Event: NodeHidden, Path: []byte("/b")},
		}
	}
	for _, inner := range innerOps(op) {
		r.Results = append(r.Results, sampleReply(inner))
	}
	return r
}

func innerOps(outer Op) (ops []Op) {
	for op := range opCount {
		if outer.allowsNatively(op) {
			ops = append(ops, op)
		}
	}
	return ops
}

func allVectors() []vector {
	vectors := pageVectors()
	for op := range opCount {
		if op.known() && !op.has(traitNested) {
			vectors = append(vectors, vector{name: op.String() + " request", acked: 299, requests: []Request{sampleRequest(op)}})
		}
		if op.known() && (!op.has(traitNested) || op.isEvent()) {
			vectors = append(vectors, vector{name: op.String() + " reply", replies: []Reply{sampleReply(op)}})
		}
	}
	ended := Reply{Op: OpStreamEvent, Zxid: 7, Stream: 1, Err: ErrHistoryLost, Path: []byte("/a"), Index: -1}
	return append(vectors, vector{name: "end of a stream", replies: []Reply{ended}})
}

func (v vector) encode() []byte {
	switch {
	case v.hello != nil:
		return AppendHello(nil, v.hello)
	case v.welcome != nil:
		return AppendWelcome(nil, v.welcome)
	case v.requests != nil:
		return encodeRequests(Native, v.acked, v.requests...)
	}
	return encodeReplies(Native, v.replies...)
}

// object is a JSON object.
type object = map[string]any

// published is a vector as the file has it.
type published struct {
	Name         string   `json:"name"`
	Kind         string   `json:"kind"`
	Acknowledged *int64   `json:"acknowledged,omitempty"`
	Hex          string   `json:"hex"`
	Messages     []object `json:"messages"`
}

func (v vector) publish() published {
	p := published{Name: v.name, Hex: hex.EncodeToString(v.encode())}
	switch h, w := v.hello, v.welcome; {
	case h != nil:
		p.Kind = "hello"
		p.Messages = []object{{
			"zxid": h.LastZxid, "timeout": h.Timeout, "session": fmt.Sprintf("%016x", h.Session), "password": hexOrNull(h.Password),
			"readOnly": h.ReadOnly, "version": h.Version, "features": h.Features,
		}}
	case w != nil:
		p.Kind = "welcome"
		p.Messages = []object{{
			"timeout": w.Timeout, "session": fmt.Sprintf("%016x", w.Session), "password": hexOrNull(w.Password[:]),
			"readOnly": w.ReadOnly, "version": w.Version, "features": w.Features, "largestRequest": w.MaxRequestBytes,
			"windowRequests": w.WindowRequests, "windowBytes": w.WindowBytes, "lastWrite": w.LastWriteID,
		}}
		if w.Features&FeatureEnsemble != 0 {
			p.Messages[0]["ensemble"] = fmt.Sprintf("%016x", w.Ensemble)
		}
	case v.requests != nil:
		p.Kind, p.Acknowledged = "requests", &v.acked
		p.Messages = each(v.requests, func(r Request) object {
			fields := describeRequest(r)
			fields["id"] = r.ID
			return fields
		})
	default:
		p.Kind = "replies"
		p.Messages = each(v.replies, func(r Reply) object {
			fields := describeReply(r)
			fields["zxid"] = r.Zxid
			if !r.Op.isEvent() {
				fields["id"] = r.ID
			}
			return fields
		})
	}
	return p
}

func each[T, U any](items []T, describe func(T) U) []U {
	described := []U{}
	for _, item := range items {
		described = append(described, describe(item))
	}
	return described
}

func hexOrNull(data []byte) *string {
	if data == nil {
		return nil
	}
	return new(hex.EncodeToString(data))
}

func textOrNull(data []byte) *string {
	if data == nil {
		return nil
	}
	return new(string(data))
}

func describeACL(list ACLList) []object {
	if len(list) == 0 {
		return nil
	}
	return each(list.Decode(), func(a ACL) object { return object{"permissions": a.Perms, "scheme": a.Scheme, "id": a.ID} })
}

func describeStat(s Stat) object {
	return object{
		"czxid": s.Czxid, "mzxid": s.Mzxid, "pzxid": s.Pzxid, "ctime": s.Ctime, "mtime": s.Mtime,
		"ephemeralOwner": s.EphemeralOwner, "version": s.Version, "cversion": s.Cversion, "aversion": s.Aversion,
		"dataLength": s.DataLength, "numChildren": s.NumChildren,
	}
}

// pick adds to head the values of the wanted fields.
func pick(head object, wanted field, values map[field]object) object {
	for f, named := range values {
		for name, value := range named {
			if wanted&f != 0 {
				head[name] = value
			}
		}
	}
	return head
}

func describeRequest(r Request) object {
	values := map[field]object{
		fieldPath:      {"path": string(r.Path)},
		fieldScheme:    {"scheme": string(r.Scheme)},
		fieldData:      {"data": hexOrNull(r.Data)},
		fieldACL:       {"acl": describeACL(r.ACL)},
		fieldVersion:   {"version": r.Version},
		fieldMode:      {"mode": r.Mode, "ttl": r.TTL},
		fieldWatchKind: {"kind": r.WatchKind},
		fieldZxid:      {"zxid": r.Zxid},
		fieldLimit:     {"limit": r.Limit},
		fieldCursor:    {"cursor": string(r.Cursor)},
		fieldStream:    {"stream": r.Stream},
		fieldWatches:   {"watches": each(r.Watches, func(w Watch) object { return object{"kind": w.Kind, "path": string(w.Path)} })},
		fieldOps:       {"ops": each(r.Ops, describeRequest)},
	}
	if m := r.Members; m != nil {
		values[fieldMembers] = object{"members": object{
			"joining": textOrNull(m.Joining), "leaving": textOrNull(m.Leaving), "members": textOrNull(m.Members), "version": m.FromVersion,
		}}
	}
	return pick(object{"opcode": r.Op, "flags": r.Flags}, r.Op.spec().request, values)
}

func describeReply(r Reply) object {
	head := object{"opcode": r.Op}
	if r.Err != OK {
		head["error"] = object{"code": int32(r.Err), "path": string(r.Path), "index": r.Index, "version": r.Version}
		return pick(head, r.Op.spec().reply, map[field]object{fieldStream: {"stream": r.Stream}})
	}
	if r.HasStat {
		head["stat"] = describeStat(r.Stat)
	}
	entry := func(e Entry) object {
		return object{"event": e.Event, "path": string(e.Path), "data": hexOrNull(e.Data), "stat": describeStat(e.Stat)}
	}
	return pick(head, r.Op.spec().reply, map[field]object{
		fieldPath:       {"path": string(r.Path)},
		fieldData:       {"data": hexOrNull(r.Data)},
		fieldACL:        {"acl": describeACL(r.ACL)},
		fieldStream:     {"stream": r.Stream},
		fieldOps:        {"ops": each(r.Results, describeReply)},
		fieldNames:      {"names": each(r.Names, func(name []byte) string { return string(name) })},
		fieldCount:      {"count": r.Count},
		fieldIdentities: {"identities": each(r.Identities, func(i Identity) object { return object{"scheme": i.Scheme, "id": i.ID} })},
		fieldEntries:    {"entries": each(r.Entries, entry)},
		fieldEvent:      {"event": r.Event},
		fieldMore:       {"more": r.More},
	})
}

// decode reads a published vector from its bytes alone.
func (p published) decode(t *testing.T) (v vector, err error) {
	v.name = p.Name
	input := unhex(t, p.Hex)
	switch p.Kind {
	case "hello":
		v.hello = new(Hello)
		*v.hello, _, err = DecodeHello(input)
	case "welcome":
		v.welcome = new(Welcome)
		*v.welcome, _, err = DecodeWelcome(input)
	case "requests":
		codec := &ServerCodec{Protocol: Native, MaxRequestBytes: len(input)}
		v.requests, err = decodeRequests(codec, input, len(input))
		v.acked = codec.Acked
	default:
		v.replies, err = decodeReplies(Native, input, len(input), func(int) Op { return OpInvalid })
	}
	return v, err
}

// vectorsText has a vector on each line.
func vectorsText(t *testing.T, vectors []vector) []byte {
	lines := each(vectors, func(v vector) []byte {
		line, err := json.Marshal(v.publish())
		if err != nil {
			t.Fatal(err)
		}
		return line
	})
	return fmt.Appendf(nil, "[\n%s\n]\n", bytes.Join(lines, []byte(",\n")))
}

func TestVectors(t *testing.T) {
	want := vectorsText(t, allVectors())
	if *writeVectors {
		if err := os.WriteFile(vectorsFile, want, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	file, err := os.ReadFile(vectorsFile)
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(file, want) {
		t.Error("the file is not what the encoder gives: if only operations were added, run this test with -write-vectors")
	}
	var stored []published
	if err := json.Unmarshal(file, &stored); err != nil {
		t.Fatal(err)
	}
	for _, p := range stored {
		v, err := p.decode(t)
		if err != nil {
			t.Fatalf("%s: %v", p.Name, err)
		}
		var again []published
		if err := json.Unmarshal(vectorsText(t, []vector{v}), &again); err != nil || !reflect.DeepEqual(again[0], p) {
			t.Errorf("%s decodes as %v (%v)", p.Name, again, err)
		}
	}
}
