package history

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// Query selects changes.
type Query struct {
	Path  string
	Exact bool   // leave out the nodes below Path
	Since *Point // nil: as far back as the log goes
	Until Point
}

// Event is one change to a node, or a recursive delete. It holds no data and no ACL.
type Event struct {
	Zxid    string `json:"zxid"`
	Time    string `json:"time"`
	Session string `json:"session,omitempty"` // none if the server deleted an expired node
	Request string `json:"request"`
	Change  string `json:"change"`
	Path    string `json:"path"`
	Below   int    `json:"below,omitempty"` // nodes that a recursive delete took with it
	Kind    string `json:"kind,omitempty"`  // of a created node, unless it is persistent
	Bytes   *int   `json:"bytes,omitempty"`
	Version *int32 `json:"version,omitempty"` // the new version, aversion or counter
}

// The values of Event.Change.
const (
	Created       = "created"
	Changed       = "changed"
	Deleted       = "deleted"
	ACLSet        = "acl"
	CounterRaised = "counter"
)

// The values of Event.Request that no client asks for by that name.
const (
	SessionEnded = "closeSession"
	NodeExpired  = "expireNode"
)

// Span says what a server has kept.
type Span struct {
	LogAfter   string `json:"logAfter"` // the zxid after which every change is known
	LogTime    string `json:"logTime,omitempty"`
	OldestZxid string `json:"oldestZxid,omitempty"` // of the oldest state that can be rebuilt
	OldestTime string `json:"oldestTime,omitempty"`
	NewestZxid string `json:"newestZxid"`
}

// eventLine is a line of the stream. The last has Kept or Error.
type eventLine struct {
	*Event
	Kept  *Span  `json:"kept,omitempty"`
	Error string `json:"error,omitempty"`
}

// SendEvents writes the changes that q selects as lines of JSON, oldest first.
func (a *Archive) SendEvents(w io.Writer, q Query, now time.Time) error {
	out := newSender(w, []byte("\n"))
	lines := json.NewEncoder(out)
	span, err := a.span()
	if err == nil {
		err = a.eachEvent(q, now, out, func(e Event) error { return lines.Encode(eventLine{Event: &e}) })
	}
	last := eventLine{Kept: &span}
	if err != nil {
		last = eventLine{Error: err.Error()}
	}
	_ = lines.Encode(last) // Flush reports a failure
	return errors.Join(err, out.Flush())
}

func (a *Archive) span() (s Span, err error) {
	s.NewestZxid = txn.Hex(a.end)
	s.LogAfter = txn.Hex(a.past.Log.Base())
	s.LogTime, err = a.formatTimeOf(a.past.Log.Base())
	if err != nil || len(a.past.Starts) == 0 {
		return s, err
	}
	oldest := a.past.Starts[0].Zxid
	s.OldestZxid = txn.Hex(oldest)
	s.OldestTime, err = a.formatTimeOf(oldest)
	return s, err
}

// formatTimeOf returns "" if the time of the transaction is not known.
func (a *Archive) formatTimeOf(zxid int64) (string, error) {
	at, dated, err := a.past.TimeOf(zxid)
	if !dated {
		return "", explain(err)
	}
	return FormatTime(at), explain(err)
}

func (a *Archive) eachEvent(q Query, now time.Time, out *sender, send func(Event) error) error {
	after := a.past.Log.Base()
	if q.Since != nil && q.Since.kind == byZxid {
		after = max(after, q.Since.value)
	} else if q.Since != nil {
		start, _ := a.StartFor(*q.Since, now) // without one, the whole log is searched
		after = max(after, start.Zxid)
	}
	root := []byte(q.Path)
	begun := q.Since == nil
	return a.eachTxn(after, func(t *txn.Txn) error {
		if !q.Until.includes(t.Zxid, t.Time) {
			return errEnough
		}
		begun = begun || !q.Since.includes(t.Zxid, t.Time)
		size := keepWithin(t, root, q.Exact)
		if err := out.pace(size); err != nil || !begun || len(t.Changes) == 0 {
			return err
		}
		if t.Op == wire.OpDeleteTree {
			below := len(t.Changes) - 1
			e := eventOf(t, &t.Changes[below])
			e.Below = below
			return send(e)
		}
		for i := range t.Changes {
			if err := send(eventOf(t, &t.Changes[i])); err != nil {
				return err
			}
		}
		return nil
	})
}

// keepWithin drops the changes of t that are outside root, and returns the size of them all.
func keepWithin(t *txn.Txn, root []byte, exact bool) (size int) {
	kept := t.Changes[:0]
	for i := range t.Changes {
		c := &t.Changes[i]
		size += c.MaxBytes()
		if wire.IsWithin(c.Path, root) && (!exact || len(c.Path) == len(root)) {
			kept = append(kept, *c)
		}
	}
	t.Changes = kept
	return size
}

func eventOf(t *txn.Txn, c *txn.Change) Event {
	e := Event{Zxid: txn.Hex(t.Zxid), Time: FormatTime(t.Time), Request: t.Op.String(), Path: string(c.Path)}
	if t.Session != 0 {
		e.Session = txn.Hex(t.Session)
	}
	switch {
	case t.Kind == txn.ClosingSession || t.Kind == txn.CloseSession:
		e.Request = SessionEnded
	case t.Kind == txn.SetMembers:
		e.Request = wire.OpReconfig.String()
	case t.Session == 0:
		e.Request = NodeExpired
	}
	switch c.Op {
	case wire.OpCreate:
		e.Change = Created
		e.Kind = KindOf(c.Lifetime)
		e.Bytes = new(len(c.Data))
	case wire.OpSetData:
		e.Change = Changed
		e.Version = new(c.Version)
		e.Bytes = new(len(c.Data))
	case wire.OpSetACL:
		e.Change = ACLSet
		e.Version = new(c.Version)
	case wire.OpRaiseCounter:
		e.Change = CounterRaised
		e.Version = new(c.Version)
	case wire.OpDelete:
		e.Change = Deleted
	}
	return e
}

// KindOf names a lifetime. A persistent node's has no name.
func KindOf(lifetime txn.Lifetime) string {
	return [...]string{txn.Ephemeral: "ephemeral", txn.Container: "container", txn.TTL: "ttl"}[lifetime]
}

// ReceiveEvents reads what SendEvents wrote.
func ReceiveEvents(r io.Reader, use func(Event) error) (Span, error) {
	lines := json.NewDecoder(r)
	for {
		var line eventLine
		if err := lines.Decode(&line); err != nil {
			return Span{}, cutShort(err)
		}
		switch {
		case line.Kept != nil:
			return *line.Kept, nil
		case line.Error != "":
			return Span{}, errors.New(line.Error)
		case line.Event == nil:
			return Span{}, errMalformed
		}
		if err := use(*line.Event); err != nil {
			return Span{}, err
		}
	}
}

var errMalformed = errors.New("the answer is not Paddock's history, or is of a later release")

func cutShort(err error) error { return fmt.Errorf("the history was cut short: %w", err) }
