// Package loadgen puts a measured, checked load on Paddock or Apache ZooKeeper.
//
// [Run] does the whole job. To run several loads on the same znodes, or to
// restart the server between them, call [Create], then [Dataset.Run] and
// [Dataset.Audit] as often as needed, one at a time, and last [Dataset.Remove].
//
// A request costs no allocation, and the clock is read once for each read of a
// socket rather than for each reply.
package loadgen

import (
	"errors"
	"fmt"
	"time"
)

// Limits of a configuration.
const (
	maxKeys        = 1 << 30
	maxValueBytes  = 16 << 20
	maxConnections = 1 << 16
	maxOutstanding = 1 << 24
	maxRate        = 1e8
	maxIntervals   = 1 << 22
)

// Data describes the znodes that a load works on.
type Data struct {
	Server    string `json:"server"` // "host:port,host:port/chroot"
	Keys      int    `json:"keys"`
	ValueSize int    `json:"value_size"`
	Fanout    int    `json:"fanout"` // keys under one parent
}

// Protocol is the protocol of a load. The empty one is the best that the server speaks.
type Protocol string

// Protocols.
const (
	Native    Protocol = "native"
	ZooKeeper Protocol = "zookeeper"
)

// Distribution says how keys are picked.
type Distribution string

// Distributions.
const (
	Uniform Distribution = "uniform"
	Zipf    Distribution = "zipf"
)

// Load describes the requests of one run.
type Load struct {
	Warmup       time.Duration `json:"warmup_ns"`
	Duration     time.Duration `json:"duration_ns"`
	Connections  int           `json:"connections"` // spread evenly over the servers
	Window       int           `json:"window"`      // requests in flight on each
	Mix          Mix           `json:"mix"`
	Distribution Distribution  `json:"distribution"`
	Protocol     Protocol      `json:"protocol"`
	// Rate is the requests a second of an open loop. With 0 the loop is closed:
	// each reply is followed by another request.
	Rate     float64       `json:"rate"`
	Seed     uint64        `json:"seed"`
	Interval time.Duration `json:"interval_ns"` // of the timeline and of OnProgress

	// The hooks may be nil. They run one at a time, and must return quickly.
	OnStart    func()         `json:"-"` // the warm-up is over
	OnEnd      func()         `json:"-"` // the measured time is over
	OnProgress func(Progress) `json:"-"`
}

// DefaultData is 10,000 keys of 100 bytes on a local server.
func DefaultData() Data {
	return Data{Server: "127.0.0.1:2181", Keys: 10_000, ValueSize: 100, Fanout: 1000}
}

// DefaultLoad is ten seconds of 90% reads, from 16 connections with 128 in flight on each.
func DefaultLoad() Load {
	return Load{
		Warmup:       time.Second,
		Duration:     10 * time.Second,
		Connections:  16,
		Window:       128,
		Mix:          Reads(0.9),
		Distribution: Uniform,
		Seed:         1,
		Interval:     time.Second,
	}
}

func (d Data) validate() error {
	switch {
	case d.Keys < 1 || d.Keys > maxKeys:
		return fmt.Errorf("keys is %d, and must be from 1 to %d", d.Keys, maxKeys)
	case d.ValueSize < 0 || d.ValueSize > maxValueBytes:
		return fmt.Errorf("the value size is %d, and must be from 0 to %d bytes", d.ValueSize, maxValueBytes)
	case d.Fanout < 1 || d.Fanout > maxKeys:
		return fmt.Errorf("fanout is %d, and must be from 1 to %d", d.Fanout, maxKeys)
	}
	return nil
}

func (l Load) validate() error {
	switch {
	case l.Duration <= 0 || l.Interval <= 0 || l.Warmup < 0:
		return errors.New("the duration and the interval must be positive, and the warm-up not negative")
	case l.Duration/l.Interval > maxIntervals || l.Warmup/l.Interval > maxIntervals:
		return fmt.Errorf("the run is longer than %d intervals of %v", maxIntervals, l.Interval)
	case l.Connections < 1 || l.Connections > maxConnections:
		return fmt.Errorf("connections is %d, and must be from 1 to %d", l.Connections, maxConnections)
	case l.Window < 1 || l.Window > maxOutstanding/l.Connections:
		return fmt.Errorf("the window is %d, and must be from 1 to %d", l.Window, maxOutstanding/l.Connections)
	case l.Rate != 0 && !(l.Rate >= 1 && l.Rate <= maxRate):
		return fmt.Errorf("the rate is %v, and must be 0 or from 1 to %.0f a second", l.Rate, maxRate)
	case l.Distribution != Uniform && l.Distribution != Zipf:
		return fmt.Errorf("the distribution %q is neither %s nor %s", l.Distribution, Uniform, Zipf)
	case l.Protocol != "" && l.Protocol != Native && l.Protocol != ZooKeeper:
		return fmt.Errorf("the protocol %q is neither %s nor %s", l.Protocol, Native, ZooKeeper)
	}
	return l.Mix.validate()
}
