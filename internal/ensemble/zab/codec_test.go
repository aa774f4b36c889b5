package zab

import (
	"encoding/hex"
	"reflect"
	"testing"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/testkit/fuzztest"
)

// The bytes are those of peer protocol 1, which released servers speak, and of what the levels add to it.
func TestMessagesOnTheWire(t *testing.T) {
	status := Status{
		Role: Leading, AcceptedEpoch: 1, Last: 2, Seeded: 3, Ensemble: 4, Attempt: 5, Target: 6, Successor: 7,
		HasTarget: true, Trusted: true, HearsYou: true,
	}
	listed := member.Member{ID: 2, Host: "h", QuorumPort: 3, ElectionPort: 4}
	extended := status
	extended.Extras = Extras{Known: 2, Level: 1, Doubt: 8, Folder: member.Folder{ID: 9, Joined: 10}}
	for want, m := range map[string]Message{
		"00032501020304050607020108090a": {Status: extended},
		"0d0000000000000000":             {Kind: KindDistrust},
		"0e00000000000000006e":           {Kind: KindNotice, Body: []byte("n")},
		"00032501020304050607":           {Status: status},
		"010001020000000000":             {Kind: KindNewEpoch, Epoch: 1, Attempt: 2},
		"020000000003040000":             {Kind: KindCatchUp, Zxid: 3, JoinPoint: 4},
		"020100000000040000":             {Kind: KindCatchUp, Snapshot: true, JoinPoint: 4},
		"03010000000000050070":           {Kind: KindSnapshot, Last: true, Offset: 5, Body: []byte("p")},
		"04000000030004000062":           {Kind: KindAppend, Round: 3, Commit: 4, Body: []byte("b")},
		"050000000000000000":             {Kind: KindTrust},
		"060000000304000000":             {Kind: KindSyncReply, Ticket: 3, Zxid: 4},
		"070000020000000000":             {Kind: KindDismiss, Attempt: 2},
		"0801000000ac0204000205ac02":     {Kind: KindAckEpoch, Fresh: true, Zxid: 300, Commit: 4, Ends: []int64{5, 300}},
		"080000000000000100":             {Kind: KindAckEpoch, Provisional: true},
		"080000000000000000" + "0124" + "00000000000000000000000000000000" + "0001" + "000000000000000200000300040000010068": {
			Kind: KindAckEpoch, Listing: &Listing{Static: true, Set: member.Set{Members: []member.Member{listed}}},
		},
		"090000000000000500":   {Kind: KindAckSnapshot, Offset: 5},
		"090100000003000000":   {Kind: KindAckSnapshot, Installed: true, Zxid: 3},
		"0a0000000304000000":   {Kind: KindAck, Round: 3, Zxid: 4},
		"0b000000000000000077": {Kind: KindForward, Body: []byte("w")},
		"0c0000000300000000":   {Kind: KindSyncRequest, Ticket: 3},
	} {
		encoded := append(m.AppendHead(nil), m.Body...)
		if got := hex.EncodeToString(encoded); got != want {
			t.Errorf("%+v is encoded as %s, want %s", m, got, want)
		}
		var decoded Message
		err := decoded.Decode(encoded)
		if len(decoded.Body) == 0 {
			decoded.Body = nil
		}
		if err != nil || !reflect.DeepEqual(decoded, m) {
			t.Errorf("%s is decoded as %+v, %v", want, decoded, err)
		}
	}
}

func FuzzMessage(f *testing.F) {
	for _, m := range []Message{
		{Status: Status{Role: Leading, AcceptedEpoch: 3, Last: zxid(3, 0), Trusted: true}},
		{Kind: KindAckEpoch, Fresh: true, Epoch: 3, Zxid: zxid(2, 9), Ends: []int64{zxid(1, 4), zxid(2, 9)}},
		{Kind: KindAppend, Round: 5, Body: []byte("batch")},
		{Status: Status{Extras: Extras{Known: 1, Level: 1, Doubt: 2, Folder: member.Folder{ID: 9, Joined: zxid(2, 9)}}}},
		{Kind: KindAckEpoch, Listing: &Listing{Static: true, Set: member.Set{Members: []member.Member{{ID: 2, Host: "h"}}}}},
		{Kind: KindDistrust, Epoch: 3, Attempt: 4},
		{Kind: KindNotice, Body: []byte("{}")},
	} {
		f.Add(append(m.AppendHead(nil), m.Body...))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzztest.LimitAllocation(t, len(data))
		var m, again Message
		if m.Decode(data) != nil {
			return
		}
		if err := again.Decode(append(m.AppendHead(nil), m.Body...)); err != nil || !reflect.DeepEqual(m, again) || len(m.Ends) > len(data) {
			t.Fatalf("%+v comes back as %+v, %v", m, again, err)
		}
	})
}

func TestMalformedMessagesAreRefused(t *testing.T) {
	encode := func(m Message) []byte { return m.AppendHead(nil) }
	unknown := encode(Message{Kind: KindAck})
	unknown[0] = byte(kindCount)
	for name, head := range map[string][]byte{
		"an unknown kind":          unknown,
		"an unknown role":          encode(Message{Status: Status{Role: Leading + 1}}),
		"a negative zxid":          encode(Message{Kind: KindAck, Zxid: -1}),
		"a negative rank":          encode(Message{Status: Status{Last: -1}}),
		"a short ack":              encode(Message{Kind: KindAck})[:5],
		"a short status":           encode(Message{})[:5],
		"a listing with no voters": encode(Message{Kind: KindAckEpoch, Listing: &Listing{}}),
	} {
		if new(Message).Decode(head) == nil {
			t.Errorf("%s decodes", name)
		}
	}
}
