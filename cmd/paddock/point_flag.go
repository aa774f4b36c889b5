package main

import (
	"time"

	"github.com/paddock/paddock/internal/history"
)

const pointForms = "a zxid (0x10000002a), a time (2026-01-31T14:05:00Z, 14:05) or a time ago (10m)"

// pointFlag is a flag that takes a moment.
type pointFlag struct {
	history.Point
	given bool
}

func (f *pointFlag) Set(text string) (err error) {
	f.Point, err = history.ParsePoint(text, time.Now())
	f.given = true
	return err
}

func (f *pointFlag) String() string {
	if !f.given {
		return ""
	}
	return f.Point.String()
}

func (*pointFlag) Type() string { return "moment" }
