package bench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/paddock/paddock/wire"
)

const (
	bystanderPath  = "/bystander"
	bystanderPause = 5 * time.Millisecond
)

// bystanderTarget is the server that a bystander uses and weighs.
type bystanderTarget struct {
	Address string
	Pid     int
}

// bystanderFindings cover the time from a bystander's start to the end of its input.
type bystanderFindings struct {
	Reads, Writes probeFindings
	PeakMiB       float64
}

type probeFindings struct {
	Worst time.Duration
	Drops int
}

// RunBystander is the body of "paddock bench bystander", which the storms experiment starts from
// Options.Paddock. In a process of its own, it does not queue behind the storm's goroutines.
//
// It reads its target from in, writes one value to out once it is connected, and another
// with its findings after in has ended.
func RunBystander(ctx context.Context, in io.Reader, out io.Writer) error {
	var target bystanderTarget
	if err := json.NewDecoder(in).Decode(&target); err != nil {
		return err
	}
	ctx, disconnect := context.WithCancel(ctx)
	defer disconnect()
	// Reads have their own session, since within one a read waits for the write before it.
	dialer := rawDialer{address: target.Address}
	sessions, err := dialer.openMany(ctx, 2, (*rawSession).sync)
	if err != nil {
		return err
	}
	if err := sessions[0].do(createRequest(bystanderPath, wire.Persistent)); err != nil {
		return err
	}
	reader := probe{dialer, sessions[0], wire.Request{Op: wire.OpGetData, Path: []byte(bystanderPath)}}
	writer := probe{dialer, sessions[1], setRequest(bystanderPath, make([]byte, 100))}

	var found bystanderFindings
	var running sync.WaitGroup
	measuring, stop := context.WithCancel(ctx)
	running.Go(func() { found.Reads = reader.run(ctx, measuring) })
	running.Go(func() { found.Writes = writer.run(ctx, measuring) })
	running.Go(func() { found.PeakMiB = peakMemory(measuring, target.Pid) })
	encoder := json.NewEncoder(out)
	readyErr := encoder.Encode("ready")
	_, inputErr := io.Copy(io.Discard, in)
	stop()
	defer time.AfterFunc(recoveryLimit, disconnect).Stop()
	running.Wait()
	return errors.Join(readyErr, inputErr, encoder.Encode(found))
}

func peakMemory(ctx context.Context, pid int) (peakMiB float64) {
	for {
		now, _ := usageOf(pid) // the suite notices a server that has died
		peakMiB = max(peakMiB, now.residentMiB)
		if sleep(ctx, pollInterval) != nil {
			return peakMiB
		}
	}
}

// probe repeats one request on one server.
type probe struct {
	dialer  rawDialer
	session *rawSession
	request wire.Request
}

// run times each request until it succeeds, on a new session if the server has dropped the old one.
// When measuring ends, the last request may still take until ctx does.
func (p *probe) run(ctx, measuring context.Context) (found probeFindings) {
	for {
		began := time.Now()
		for p.session.do(p.request) != nil && ctx.Err() == nil {
			found.Drops++
			p.redial(ctx)
		}
		found.Worst = max(found.Worst, time.Since(began))
		if sleep(measuring, bystanderPause) != nil {
			return found
		}
	}
}

func (p *probe) redial(ctx context.Context) {
	p.session.close()
	for sleep(ctx, redialPause) == nil {
		if session, err := p.dialer.open(ctx); err == nil {
			p.session = session
			return
		}
	}
}

// withBystander has a bystander process use a server for as long as work runs.
func (t *trial) withBystander(n *node, work func()) (found bystanderFindings, err error) {
	var complaint strings.Builder
	child := exec.CommandContext(t.ctx, t.options.Paddock, "bench", "bystander")
	child.Stderr = &complaint
	child.SysProcAttr = childAttributes()
	in, inErr := child.StdinPipe()
	out, outErr := child.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return found, err
	}
	if err := child.Start(); err != nil {
		return found, err
	}
	decoder := json.NewDecoder(out)
	giveUp := time.AfterFunc(recoveryLimit, func() { _ = child.Process.Kill() })
	err = json.NewEncoder(in).Encode(bystanderTarget{n.address, n.process.Pid})
	if err == nil {
		err = decoder.Decode(new(string))
	}
	giveUp.Stop()
	if err == nil {
		work()
	}
	err = errors.Join(err, in.Close(), decoder.Decode(&found), child.Wait())
	if err != nil {
		return found, fmt.Errorf("the bystander failed: %s%w", &complaint, err)
	}
	return found, nil
}
