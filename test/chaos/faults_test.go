//go:build chaos && linux

package chaos

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/paddock/paddock/client"
)

// play carries out one round's plan, and returns when all its faults are healed.
func (c *campaign) play(faults []fault) {
	type event struct {
		at    time.Duration
		fault int
	}
	var events []event
	for i, f := range faults {
		events = append(events, event{f.start, i}, event{f.end, i})
	}
	slices.SortStableFunc(events, func(a, b event) int { return cmp.Compare(a.at, b.at) })
	began := time.Now()
	firstLeader := c.leader()
	heals := make([]func(), len(faults))
	for _, e := range events {
		for c.supervise(); time.Since(began) < e.at; c.supervise() {
			time.Sleep(min(e.at-time.Since(began), 20*time.Millisecond))
		}
		f := faults[e.fault]
		if heal := heals[e.fault]; heal != nil {
			c.note("healing: %s", f.kind)
			wakeAll(c.load.late)
			time.Sleep(2 * time.Millisecond)
			heal()
			continue
		}
		leader := firstLeader
		if f.atLeader && !f.kind.losesData() {
			leader = c.leader()
		}
		rng := rand.New(rand.NewPCG(f.seed, 0))
		wakeAll(c.load.busy)
		time.Sleep(time.Duration(rng.Int64N(int64(2 * time.Millisecond))))
		var detail string
		detail, heals[e.fault] = c.inject(f.kind, f.aimedAt(leader), rng)
		if detail != "" {
			c.note("%s: %s", f.kind, detail)
			c.injected.add(string(f.kind), 1)
		}
	}
}

// inject starts a fault and describes it. With no description it is not counted:
// it found nothing to harm, or it counts itself once it has taken effect.
func (c *campaign) inject(k kind, servers []int, rng *rand.Rand) (detail string, heal func()) {
	n := c.nodes[servers[0]]
	detail = fmt.Sprint("server ", n.ID)
	cut := func(links []link) (string, func()) {
		var names []string
		for _, l := range links {
			names = append(names, fmt.Sprint(l.from+1, ">", l.to+1))
		}
		return strings.Join(names, " "), c.network.cut(links)
	}
	victim := servers[:1]
	someOthers := servers[1 : 2+rng.IntN(serverCount-2)]
	switch k {
	case kill, pause:
		i := slices.IndexFunc(servers, func(i int) bool {
			return c.nodes[i].Running() && (k == kill || c.nodes[i].paused == 0)
		})
		if i < 0 {
			return "", func() {}
		}
		n = c.nodes[servers[i]]
		if k == kill {
			return fmt.Sprint("server ", n.ID), n.kill()
		}
		return fmt.Sprint("server ", n.ID), n.pause()
	case split:
		minority := 1 + rng.IntN(2)
		return cut(linksBetween(servers[:minority], servers[minority:]))
	case oneWay:
		others := oneOf(rng, someOthers, servers[1:])
		return cut(oneOf(rng, linksFrom(victim, others), linksFrom(others, victim)))
	case partial:
		if rng.IntN(3) == 0 { // only the last server reaches both pairs
			return cut(linksBetween(servers[:2], servers[2:4]))
		}
		return cut(linksBetween(victim, someOthers))
	case cutClients:
		near, far := []int{clients}, servers[:1+rng.IntN(3)]
		return cut(oneOf(rng, linksBetween(near, far), linksFrom(far, near)))
	case fullDisk:
		return detail, n.fillDisk(oneOf[int64](rng, 0, 0, 64<<10))
	case wipe:
		heal = n.kill()
		n.replaceFolder(n.Wipe)
		return detail, heal
	case returnDisk:
		heal = n.kill()
		n.returnDisk()
		return detail, heal
	case changeBuild:
		return c.changeBuild(servers, rng)
	case slowLink:
		megabits := oneOf(rng, 1, 5, 20)
		return fmt.Sprintf("%s, %d Mbit/s", detail, megabits), c.network.slow(servers[0], megabits)
	case pauseMachines:
		return c.pauseMachines(servers[:oneOf(rng, 3, serverCount, serverCount)])
	case powerCut:
		return c.cutPower(servers[:oneOf(rng, 1, 3, serverCount)])
	case storm:
		return "", c.startStorm(n, rng)
	case flipLog:
		return flipByte(n, segments, rng)
	case flipSnapshot:
		return flipByte(n, snapshots, rng)
	default:
		return "", c.changeMembers(servers, rng)
	}
}

func oneOf[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

// pauseMachines stops several servers at once, as a host does that moves its virtual machines.
func (c *campaign) pauseMachines(servers []int) (detail string, heal func()) {
	var resumes []func()
	detail = "servers"
	for _, i := range servers {
		resumes = append(resumes, c.nodes[i].pause())
		detail += fmt.Sprint(" ", c.nodes[i].ID)
	}
	return detail, func() {
		for _, resume := range resumes {
			resume()
		}
	}
}

// cutPower stops servers at one moment, and takes from their disks all that was not synced.
func (c *campaign) cutPower(servers []int) (detail string, heal func()) {
	detail, resume := c.pauseMachines(servers)
	var restarts []func()
	for _, i := range servers {
		restarts = append(restarts, c.nodes[i].kill())
		if c.nodes[i].disk.cutPower() {
			c.reached.add(unsyncedLosses, 1)
		}
	}
	resume()
	return detail, func() {
		for _, restart := range restarts {
			restart()
		}
	}
}

// flipByte damages a stopped server, or a running one that is then restarted.
// Either way the damage is found within the round, whose plan has allowed for the loss.
func flipByte(n *node, pattern string, rng *rand.Rand) (detail string, heal func()) {
	state := "running"
	heal = n.restart
	if rng.IntN(2) == 0 {
		state = "stopped"
		heal = n.kill()
	}
	if where := n.flip(pattern, rng); where != "" {
		detail = fmt.Sprintf("%s server %d, %s", state, n.ID, where)
	}
	return detail, heal
}

// changeMembers takes the vote from one or two servers, which go on running as
// observers or outside the membership. All five get it back after heal, once they can.
// One session makes both requests, so the first cannot take effect after the second.
func (c *campaign) changeMembers(servers []int, rng *rand.Rand) (heal func()) {
	var fewer, all []string
	demoted := 1 + rng.IntN(2)
	for place, i := range servers {
		line := c.nodes[i].Line()
		all = append(all, line)
		if place >= demoted {
			fewer = append(fewer, line)
		} else if rng.IntN(2) == 0 {
			fewer = append(fewer, strings.Replace(line, ";", ":observer;", 1))
		}
	}
	ask := func(ctx context.Context, members []string) bool {
		for ; ctx.Err() == nil; sleep(ctx, 50*time.Millisecond) {
			admin, err := c.admin.get(c.t.Context())
			if err == nil {
				_, err = admin.Reconfig(c.t.Context(), client.Reconfiguration{Members: members})
			}
			c.note("reconfig to %v: error %v", members, err)
			if err == nil {
				return true
			}
		}
		return false
	}
	faultActive, heal := context.WithCancel(c.t.Context())
	c.reconfiguring.Store(true)
	go func() {
		if ask(faultActive, fewer) {
			c.injected.add(string(reconfigure), 1)
		}
		<-faultActive.Done()
		c.reconfiguring.Store(!ask(c.t.Context(), all))
	}()
	return heal
}

// leader returns the index of a server that says at once that it leads, or -1.
func (c *campaign) leader() int {
	leaders := make(chan int, serverCount)
	for i, n := range c.nodes {
		go func() {
			if n.Field("Mode") == "leader" {
				leaders <- i
			}
		}()
	}
	select {
	case i := <-leaders:
		return i
	case <-time.After(100 * time.Millisecond):
		return -1
	}
}
