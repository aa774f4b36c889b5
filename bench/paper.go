package bench

import (
	"fmt"
	"time"

	"github.com/paddock/paddock/loadgen"
)

// The experiments of "ZooKeeper: Wait-free coordination for Internet-scale
// systems" use 250 clients with 100 requests in flight on each, and 1 KiB values.
const paperValueBytes = 1024

func paperData() loadgen.Data {
	data := loadgen.DefaultData()
	data.ValueSize = paperValueBytes
	return data
}

func (t *trial) paperLoad(reads float64) loadgen.Load {
	load := t.load(loadgen.Reads(reads))
	load.Connections, load.Window = max(5, t.scaled(250)), 100
	return load
}

func paperName(servers int, reads float64) string {
	return fmt.Sprintf("%s, the paper's load, %.0f%% reads", serverCount(servers), 100*reads)
}

func paperThroughput(t *trial) error {
	for _, servers := range []int{1, 3, 5} {
		figure := Figure{
			Name:   fmt.Sprint("paper-throughput-", servers),
			Title:  "Saturated throughput, " + serverCount(servers),
			XLabel: "reads, %",
			YLabel: "operations/s",
			LogY:   true,
		}
		err := t.onData(setup{servers: servers}, paperData(), func(s subject) error {
			for _, reads := range []float64{0, 1.0 / 3, 2.0 / 3, 0.9, 1} {
				median, err := t.saturate(paperName(servers, reads), s, t.paperLoad(reads))
				if err != nil {
					return err
				}
				t.report.plot(figure, t.column, 100*reads, median)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func paperFailures(t *trial) error {
	figure := Figure{
		Name:   "paper-failures",
		Title:  "5 servers, 70% reads: a follower, the leader, two followers and the leader die and return",
		XLabel: "seconds",
		YLabel: "operations/s",
	}
	return t.onData(setup{servers: 5}, paperData(), func(s subject) error {
		load := t.paperLoad(0.7)
		load.Interval = 250 * time.Millisecond
		result, err := t.disturbed(s, load, func() error { return t.killInTurn(s.cluster) })
		if err != nil {
			return err
		}
		var stalled time.Duration
		for i, operations := range result.Timeline[:max(0, len(result.Timeline)-1)] { // the last is cut short
			seconds := load.Interval.Seconds()
			t.report.plot(figure, t.column, float64(i)*seconds, float64(operations)/seconds)
			if operations == 0 {
				stalled += load.Interval
			}
		}
		t.record("5 servers, throughput through failures", perSecond, result.Throughput)
		t.record("5 servers, time with no replies", milliseconds, millis(stalled))
		t.record("5 servers, requests lost with a connection", count, float64(result.Lost))
		return s.each(func(n *node) error { return n.await(t.ctx) })
	})
}

// killInTurn keeps to a timetable, so that the systems' curves line up: after
// two phases of calm, servers are down for a phase and back for two.
func (t *trial) killInTurn(c *cluster) error {
	phase := t.options.Duration
	next := time.Now()
	wait := func(phases time.Duration) error {
		next = next.Add(phases * phase)
		return sleep(t.ctx, time.Until(next))
	}
	for _, followersToKill := range []int{1, 0, 2, 0} {
		if err := wait(2); err != nil {
			return err
		}
		leader, followers, err := c.roles(t.ctx)
		if err != nil {
			return err
		}
		victims := cluster{nodes: followers[:followersToKill]}
		if followersToKill == 0 {
			victims.nodes = []*node{leader}
		}
		victims.kill()
		if err := wait(1); err != nil {
			return err
		}
		if err := victims.each(func(n *node) error { return n.start(t.ctx) }); err != nil {
			return err
		}
	}
	return wait(2)
}
