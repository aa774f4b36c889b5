package shell

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/paddock/paddock/internal/health"
)

const maxReportBytes = 1 << 20

// report is what a server said to the four-letter word srvr.
type report struct {
	remote      string // the endpoint that answered
	mode        string // empty if the server is not serving
	zxid        int64
	nodes       int64
	connections int64
	err         error
	release
	verdicts *health.Report // nil unless it gives them
}

// inQuorum reports whether the server takes writes.
func (r report) inQuorum() bool { return r.mode != "" && r.mode != "read-only" }

// prober asks servers about themselves. That needs no session, and so no quorum.
type prober struct {
	timeout       time.Duration
	stragglerWait time.Duration
	secure        *tls.Config
	reports       map[string]report // by address
}

func (t *Target) prober() (*prober, error) {
	secure, err := t.check()
	return &prober{t.Timeout, t.stragglerWait, secure, map[string]report{}}, err
}

// probeAll asks all the addresses at once.
func (p *prober) probeAll(ctx context.Context, addresses []string) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	limitStragglers := sync.OnceFunc(func() {
		time.AfterFunc(p.stragglerWait, func() { cancel(noAnswerIn(p.stragglerWait)) })
	})
	reports := make([]report, len(addresses))
	var group sync.WaitGroup
	for i, address := range addresses {
		group.Go(func() {
			reports[i] = p.probe(ctx, address)
			if reports[i].err == nil && p.stragglerWait > 0 {
				limitStragglers()
			}
		})
	}
	group.Wait()
	for i, address := range addresses {
		p.reports[address] = reports[i]
	}
}

func noAnswerIn(wait time.Duration) error { return fmt.Errorf("%w in %v", errNoAnswer, wait) }

func (p *prober) probe(ctx context.Context, address string) report {
	text, remote, err := p.ask(ctx, address, "srvr")
	r := parseReport(text)
	r.remote = remote
	if r.err != nil && err != nil {
		r.err = err
	}
	return r
}

// identify returns a server's id, if it allows the word conf.
func (p *prober) identify(ctx context.Context, address string) (id uint64, known bool) {
	text, _, _ := p.ask(ctx, address, "conf")
	return parseServerID(text)
}

func parseServerID(text string) (id uint64, known bool) {
	_, rest, _ := strings.Cut(text, "\nserverId=")
	number, _, _ := strings.Cut(rest, "\n")
	id, err := strconv.ParseUint(number, 10, 64)
	return id, err == nil
}

func (p *prober) ask(ctx context.Context, address, word string) (answer, remote string, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, p.timeout, noAnswerIn(p.timeout))
	defer cancel()
	defer func() {
		err = innermost(err)
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
	}()
	dial := new(net.Dialer).DialContext
	if p.secure != nil {
		dial = (&tls.Dialer{Config: p.secure}).DialContext
	}
	conn, err := dial(ctx, "tcp", address)
	if err != nil {
		return "", "", err
	}
	defer conn.Close()
	context.AfterFunc(ctx, func() { conn.Close() })
	var text []byte
	_, err = io.WriteString(conn, word)
	if err == nil {
		text, err = io.ReadAll(io.LimitReader(conn, maxReportBytes))
	}
	return string(text), endpoint(conn), err
}

// endpoint names the other end of conn, alike for loopback and for this machine's own address.
func endpoint(conn net.Conn) string {
	local, _, _ := net.SplitHostPort(conn.LocalAddr().String())
	if host, port, _ := net.SplitHostPort(conn.RemoteAddr().String()); host == local {
		return ":" + port
	}
	return conn.RemoteAddr().String()
}

// innermost drops the addresses that the net package wraps around a cause.
func innermost(err error) error {
	if wrapper, ok := errors.AsType[*net.OpError](err); ok {
		return wrapper.Err
	}
	return err
}

func parseReport(text string) (r report) {
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
		number, _ := strconv.ParseInt(value, 0, 64)
		switch key {
		case "Zookeeper version":
			r.release = parseVersion(value)
		case "Mode":
			r.mode = value
		case "Zxid":
			r.zxid = max(number, 0)
		case "Node count":
			r.nodes = number
		case "Connections":
			r.connections = number
		}
	}
	if r.mode == "" && !strings.Contains(text, "not currently serving") {
		r.err = errors.New("no answer to srvr: not a client port, or only one side uses TLS")
	}
	return r
}
