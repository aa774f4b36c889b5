package compat

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/testkit/servertest"
)

// side is one service under comparison. It renders what it receives as text in
// which zxids, times and session ids are replaced by their order of appearance.
type side struct {
	t        *testing.T
	name     string
	as38     bool // render replies as 3.8 would give them
	members  []string
	sessions map[int]*session
	dials    int

	started time.Time
	writes  []int64         // the zxid of each answered write, after a zero
	times   map[int64]int64 // by zxid
	owners  []int64         // session ids, after a zero
}

type session struct {
	id       int64
	password string
	conn     net.Conn // nil once the server has closed it
	xid      int
}

// answer is a reply with the notifications that came before it.
type answer struct {
	events []event
	closed bool // in place of a reply
	zxid   int64
	err    int
	text   string
}

type event struct {
	zxid int64
	text string
}

func newSide(t *testing.T, name string, members ...string) *side {
	return &side{
		t: t, name: name, members: members, sessions: map[int]*session{},
		started: time.Now(), writes: []int64{0}, times: map[int64]int64{0: 0}, owners: []int64{0},
	}
}

// connect sends a handshake to the next member, and renders the reply.
func (s *side) connect(slot int, h hello) string {
	old := s.sessions[slot]
	if old == nil || h.fresh {
		old = &session{password: null}
	}
	conn, err := net.Dial("tcp", s.members[s.dials%len(s.members)])
	must(s.t, err)
	s.t.Cleanup(func() { conn.Close() })
	s.dials++
	seen := s.writes[len(s.writes)-1]
	password := old.password
	if h.fromFuture {
		seen += 1 << 40
	}
	if h.wrongPassword {
		password = "0123456789abcdef"
	}
	body := jute{}.int(0).long(seen).int(h.timeout).long(old.id).text(password)
	if h.readOnlyByte {
		body = body.bool(false)
	}
	_, err = conn.Write(body.frame())
	must(s.t, err)
	r := s.receive(conn)
	if r == nil {
		return "closed"
	}
	version, timeout := r.int(), r.int()
	got := &session{id: r.long(), password: r.text(), conn: conn}
	if got.id == 0 {
		return fmt.Sprintf("refused %d %d %q %v, closed %v", version, timeout, got.password, r.rest, s.receive(conn) == nil)
	}
	if !slices.Contains(s.owners, got.id) {
		s.owners = append(s.owners, got.id)
	}
	if old.conn != nil && s.receive(old.conn) != nil {
		s.t.Fatalf("%s: a frame on the connection that session %d left", s.name, slot)
	}
	s.sessions[slot] = got
	return fmt.Sprintf("version %d timeout %d session %d password of %d, kept %v %v",
		version, timeout, slices.Index(s.owners, got.id), len(got.password), got.password == old.password, r.rest)
}

// receive returns the next frame, or nil if the server has closed the connection.
func (s *side) receive(conn net.Conn) *juteReader {
	must(s.t, conn.SetReadDeadline(time.Now().Add(servertest.Patience)))
	var size [4]byte
	if _, err := io.ReadFull(conn, size[:]); errors.Is(err, os.ErrDeadlineExceeded) {
		s.t.Fatalf("%s does not answer", s.name)
	} else if err != nil {
		conn.Close()
		return nil
	}
	frame := make([]byte, binary.BigEndian.Uint32(size[:]))
	_, err := io.ReadFull(conn, frame)
	must(s.t, err)
	return &juteReader{rest: frame}
}

// send writes the requests in one piece.
func (s *side) send(slot int, requests []request) {
	c := s.sessions[slot]
	var out jute
	for i, req := range requests {
		head := jute{}.int(c.xid + i).int(req.op)
		if req.op == opSetWatches || req.op == opSetWatches2 {
			head = head.long(s.writes[max(0, len(s.writes)-1-req.writesAgo)])
		}
		out = append(out, append(head, req.body...).frame()...)
	}
	_, err := c.conn.Write(out)
	must(s.t, err)
}

func (s *side) await(slot int, req request) (a answer) {
	c := s.sessions[slot]
	for c.conn != nil {
		r := s.receive(c.conn)
		if r == nil {
			c.conn = nil
			break
		}
		xid := r.int()
		zxid := r.long()
		err := r.int()
		if xid == -1 {
			a.events = append(a.events, event{zxid, fmt.Sprintf("event %d state %d %q err %d %v", r.int(), r.int(), r.text(), err, r.rest)})
			continue
		}
		c.xid++
		a.zxid, a.err = zxid, err
		a.text = fmt.Sprintf("xid %d zxid %s err %d", xid, s.headerZxid(req, zxid, err), err)
		if err == 0 {
			a.text += " " + s.result(r, req, req.op)
		}
		if r.short || len(r.rest) > 0 {
			a.text += fmt.Sprintf(" short %v, surplus %x", r.short, r.rest)
		}
		if req.closes && s.receive(c.conn) == nil {
			c.conn = nil
			a.text += ", then closed"
		}
		return a
	}
	a.closed, a.text = true, "closed"
	return a
}

// headerZxid names the last write at or before zxid. The two services differ in
// what else uses one up: a resume in Paddock, a malformed write in Apache.
func (s *side) headerZxid(req request, zxid int64, err int) string {
	last := len(s.writes) - 1
	switch {
	case zxid == -1 || zxid == 0:
		return fmt.Sprint(zxid)
	case zxid < s.writes[last]:
		return "stale"
	case req.isWrite() && err != errMarshalling && zxid > s.writes[last]:
		s.writes = append(s.writes, zxid)
	}
	return fmt.Sprintf("#%d", len(s.writes)-1)
}

func (s *side) result(r *juteReader, req request, op int) string {
	quoted := func() string { return fmt.Sprintf("%q", r.text()) }
	switch op {
	case opCreate, opSync, opSASL:
		return quoted()
	case opCreate2, opCreateContainer, opCreateTTL, opGetData:
		return quoted() + s.stat(r)
	case opExists, opSetData, opSetACL:
		return s.stat(r)
	case opGetACL:
		return fmt.Sprint(sortDigestRuns(r.vector(func() string { return fmt.Sprint(r.int(), quoted(), quoted()) })), s.stat(r))
	case opGetChildren, opGetEphemerals:
		return fmt.Sprint(r.set(quoted))
	case opGetChildren2:
		return fmt.Sprint(r.set(quoted), s.stat(r))
	case opCountAll, opAddWatch:
		return fmt.Sprint(r.int())
	case opWhoAmI:
		return fmt.Sprint(r.set(func() string { return quoted() + quoted() }))
	case opMulti, opMultiRead:
		return s.entries(r, req)
	}
	return ""
}

// sortDigestRuns orders neighbouring digest entries that have equal permissions,
// since Apache expands an auth entry in the order of a hash set.
func sortDigestRuns(list []string) []string {
	for start, end := 0, 0; start < len(list); start = end {
		perms, _, isDigest := strings.Cut(list[start], `"digest"`)
		for end++; isDigest && end < len(list) && strings.HasPrefix(list[end], perms+`"digest"`); {
			end++
		}
		slices.Sort(list[start:end])
	}
	return list
}

func (s *side) entries(r *juteReader, req request) (text string) {
	for i := 0; !r.short; i++ {
		op := r.int()
		done := r.bool()
		err := r.int()
		body := ""
		switch {
		case done:
			return text + fmt.Sprintf("(end %d %d)", op, err)
		case op == -1:
			body = fmt.Sprint(r.int())
		case s.as38 && op == opCreate2 && i < len(req.ops) && lacksStatIn38(req.ops[i]):
			op, body = opCreate, s.result(r, req, opCreate)
			s.stat(r)
		default:
			body = s.result(r, req, op)
		}
		text += fmt.Sprintf("(%d %d %s)", op, err, body)
	}
	return text
}

func (s *side) stat(r *juteReader) string {
	czxid, mzxid := r.long(), r.long()
	return fmt.Sprintf("{c %s m %s times %v %v versions %d %d %d owner %d length %d children %d p %s}",
		s.write(czxid), s.write(mzxid), s.timely(czxid, r.long()), s.timely(mzxid, r.long()),
		r.int(), r.int(), r.int(), slices.Index(s.owners, r.long()), r.int(), r.int(), s.write(r.long()))
}

func (s *side) write(zxid int64) string {
	if i, found := slices.BinarySearch(s.writes, zxid); found {
		return fmt.Sprintf("#%d", i)
	}
	return fmt.Sprintf("unknown %#x", zxid)
}

// timely reports whether a write's time lies within the test, and never changes.
func (s *side) timely(zxid, ms int64) bool {
	if known, ok := s.times[zxid]; ok {
		return known == ms
	}
	s.times[zxid] = ms
	return ms >= s.started.UnixMilli()-1000 && ms <= time.Now().UnixMilli()+1000
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// lacksStatIn38 reports whether 3.8 answers this entry of a multi as a plain create.
func lacksStatIn38(entry request) bool {
	return entry.op == opCreate2 && entry.flags < 4
}
