// Package history reads the past from a server's snapshots and log: when nodes
// changed, a subtree as it was, and the whole state at one moment.
//
// A server only filters its files and sends what it finds, on the caller's
// goroutine. It takes no lock on its state, and holds about a megabyte of a file
// at a time. The receiver builds the tree. A stream that lacks its end, or
// carries the sender's failure, is an error for the receiver.
package history

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/paddock/paddock/internal/znode/txn"
)

// Point is a moment in an ensemble's history. The zero value is the present.
type Point struct {
	kind  pointKind
	value int64 // a zxid, or Unix milliseconds
}

type pointKind uint8

const (
	present pointKind = iota
	byZxid
	byTime
)

// AtZxid returns the moment just after a transaction.
func AtZxid(zxid int64) Point { return Point{byZxid, zxid} }

func atTime(t time.Time) Point { return Point{byTime, t.UnixMilli()} }

// ParsePoint reads a zxid, a time, a time ago, or "now". A time without a zone is in now's.
func ParsePoint(text string, now time.Time) (Point, error) {
	text = strings.TrimSpace(text)
	if text == "now" {
		return Point{}, nil
	}
	if digits, isHex := strings.CutPrefix(strings.ToLower(text), "0x"); isHex {
		if zxid, err := strconv.ParseUint(digits, 16, 63); err == nil {
			return AtZxid(int64(zxid)), nil
		}
	}
	span := strings.TrimPrefix(strings.TrimSuffix(text, " ago"), "-")
	if ago, err := time.ParseDuration(span); err == nil && ago > 0 {
		return atTime(now.Add(-ago)), nil
	}
	full := strings.Replace(text, " ", "T", 1)
	if strings.IndexByte(text, ':') == 2 {
		full = now.Format("2006-01-02T") + text
	}
	for _, clock := range []string{"15:04:05", "15:04"} {
		for _, zone := range []string{"Z07:00", "Z0700", ""} {
			if t, err := time.ParseInLocation("2006-01-02T"+clock+zone, full, now.Location()); err == nil {
				return atTime(t), nil
			}
		}
	}
	const forms = "a zxid such as 0x10000002a, a time such as 2026-01-31T14:05:00Z or 14:05, or a time ago such as 10m"
	return Point{}, fmt.Errorf("%.80q is not %s", text, forms)
}

// String returns a form that ParsePoint reads the same anywhere.
func (p Point) String() string {
	switch p.kind {
	case byZxid:
		return txn.Hex(p.value)
	case byTime:
		return FormatTime(p.value)
	}
	return "now"
}

// includes reports whether a transaction had happened by p.
func (p Point) includes(zxid, unixMilli int64) bool {
	switch p.kind {
	case byZxid:
		return zxid <= p.value
	case byTime:
		return unixMilli <= p.value
	}
	return true
}

// Mark is a transaction, and so the state just after it.
type Mark struct {
	Zxid int64
	Time int64 // the leader's clock, in Unix milliseconds; 0 if unknown
}

func (m Mark) String() string {
	if m.Time == 0 {
		return "zxid " + txn.Hex(m.Zxid)
	}
	return fmt.Sprintf("%s (zxid %s)", FormatTime(m.Time), txn.Hex(m.Zxid))
}

// FormatTime writes Unix milliseconds in UTC.
func FormatTime(unixMilli int64) string {
	return time.UnixMilli(unixMilli).UTC().Format("2006-01-02T15:04:05.000Z")
}
