//go:build compat

package compat

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"strings"
)

// generator makes requests over few names, so that they often touch the same node.
type generator struct {
	*rand.Rand
	slot      int      // the session that will send them
	numbered  []string // sequential nodes seen lately
	for38     bool     // make only requests that 3.8 can answer as 3.9 would
	onlyValid bool     // make only requests that can succeed, so that a multi has a chance
}

func pick[T any](g *generator, options ...T) T { return options[g.IntN(len(options))] }

func (g *generator) rarely(oneIn int) bool { return !g.onlyValid && g.IntN(oneIn) == 0 }

func (g *generator) validPath() string {
	if len(g.numbered) > 0 && g.IntN(5) == 0 {
		return pick(g, g.numbered...)
	}
	path := pick(g, "/a", "/b", "/é")
	for range pick(g, 0, 1, 1, 2) {
		path += pick(g, "/a", "/ab")
	}
	return path
}

func (g *generator) path() string {
	switch {
	case g.rarely(12):
		return pick(g, "a", "a/b", "/a/", "/a/.", "/a/..", "//b", "//", "/a//b", "/missing/.", "/a/./a", "/a/\x00", "/\x01",
			"/a/\x7f", "/a/\u009f", "/a/\u00a0", "/a/\ud7ff", "/a/\ue000", "/a/\uf900", "/a/\ufff0", "/a/😀", "/a/\xff", "/a/...", "/a/ ", "/.")
	case g.rarely(25):
		return pick(g, "/", "/zookeeper", "/zookeeper/quota", "/zookeeper/a")
	}
	return g.validPath()
}

func (g *generator) data() string {
	return pick(g, null, "", "x", "yz", "\x00\xff", strings.Repeat("long", 1+g.IntN(40)))
}

func (g *generator) version() int {
	if g.rarely(3) {
		return pick(g, 0, 0, 1, 2, 3, -2)
	}
	return -1
}

func (g *generator) acl(oneIn int) []aclEntry {
	if !g.rarely(oneIn) {
		return openACL()
	}
	if g.rarely(15) {
		return pick(g, nil, []aclEntry{}, []aclEntry{{31, "auth", null}})
	}
	var list []aclEntry
	for range 1 + g.IntN(3) {
		e := pick(g, aclEntry{0, "world", "anyone"}, aclEntry{0, "world", "anyone"}, aclEntry{0, "auth", pick(g, "", "x")},
			aclEntry{0, "digest", digestID("ann:1")}, aclEntry{0, "digest", digestID("bob:2")},
			aclEntry{0, "ip", pick(g, "127.0.0.1", "127.0.0.0/8", "127.0.0.2", "0.0.0.0/0", "127.0.0.2/30")})
		if g.rarely(8) {
			e = pick(g, aclEntry{0, "world", pick(g, "all", "")}, aclEntry{0, pick(g, "super", "sasl", "x509", "World", ""), "anyone"},
				aclEntry{0, "digest", pick(g, "ann", "ann:", "a:b:c", "a:b:", ":b", "")},
				aclEntry{0, "ip", pick(g, "host", "1.2.3", "1.2.3.256", "1.2.3.4/33", "1.2.3.4/", "1.2.3.4/-1", "")})
		}
		e.perms = pick(g, 31, 31, 30, 29, 27, 23, 15, 1, 16, 0, 255)
		list = append(list, e)
	}
	return list
}

func (g *generator) create(inMulti bool) request {
	op := pick(g, opCreate, opCreate, opCreate2, opCreate2, opCreateContainer, opCreateTTL)
	flags := pick(g, 0, 0, 0, 0, 0, 0, 1, 2, 3)
	// Paddock refuses the other pairs of opcode and flag, of which Apache accepts some.
	switch {
	case g.rarely(12) && inMulti && op != opCreateTTL:
		flags = 4
	case g.rarely(12) && !inMulti && op != opCreateContainer:
		flags = g.IntN(9) - 1
	case g.rarely(12) && !inMulti:
		flags = pick(g, -1, 0, 5, 6, 7)
	case op == opCreateContainer:
		flags = 4
	case op == opCreateTTL:
		flags = pick(g, 5, 5, 6)
	}
	path, data, acl := g.path(), g.data(), g.acl(5)
	if acl == nil && inMulti && !g.for38 {
		acl = []aclEntry{} // 3.9 fails to decode a multi with a null ACL
	}
	req := create(op, path, data, acl, flags)
	if op == opCreateTTL {
		ttl := int64(3_600_000)
		// A negative TTL with a flag that has none makes a record that Apache cannot apply.
		if g.rarely(6) && flags >= 5 {
			ttl = pick[int64](g, 0, -1, 1<<40-1, 1<<40)
		}
		req.body, req.about = req.body.long(ttl), fmt.Sprint(req.about, " ttl ", ttl)
	}
	return req
}

func (g *generator) write(inMulti bool) request {
	switch n := g.IntN(10); {
	case n < 4:
		return g.create(inMulti)
	case n < 7:
		return withNumber(opDelete, g.path(), g.version())
	case n < 9:
		return setData(g.path(), g.data(), g.version())
	case inMulti:
		return withNumber(opCheck, g.path(), g.version())
	}
	return setACL(g.path(), g.acl(2), g.version())
}

func (g *generator) multi() request {
	req := request{op: pick(g, opMulti, opMulti, opMulti, opMultiRead)}
	g.onlyValid = g.IntN(2) == 0
	for range g.IntN(4) {
		op := withWatch(pick(g, opGetData, opGetChildren), g.path(), g.IntN(2) == 0)
		if req.op == opMulti {
			op = g.write(true)
		}
		if g.rarely(40) {
			op = pick(g, withPath(opGetACL, "/a"), withWatch(opExists, "/a", false), setACL("/a", openACL(), -1), withWatch(opGetChildren2, "/a", false))
		}
		req.ops = append(req.ops, op)
		if op.op == opCreate && g.onlyValid { // later operations see earlier ones
			req.ops = append(req.ops, pick(g, setData(op.path, "set", 0), withNumber(opDelete, op.path, 0), create(opCreate, op.path+"/a", "", openACL(), 0)))
		}
	}
	g.onlyValid = false
	return multi(req.op, req.ops...)
}

// watchMode picks a mode in which to watch path. For 3.8, where one mode replaces another, a session keeps to one.
func (g *generator) watchMode(path string) int {
	if !g.for38 {
		return min(oneShot, g.IntN(5))
	}
	return min(oneShot, int(crc32.ChecksumIEEE(fmt.Append(nil, g.slot, path))>>8%5))
}

func (g *generator) read() request {
	path := g.path()
	switch g.IntN(8) {
	case 0:
		// Apache garbles its echo of a sync's path if that is not UTF-8 below U+10000.
		return pick(g, withPath(opGetACL, path), withPath(opGetACL, path), withPath(opCountAll, path), withPath(opSync, pick(g, g.validPath(), "", "a//")))
	case 1:
		return pick(g, withPath(opGetEphemerals, pick(g, path, "/a/a", " ", "/", " / ", null)), request{op: opWhoAmI}, request{op: opPing})
	}
	return withWatch(pick(g, opExists, opExists, opGetData, opGetChildren, opGetChildren2), path, g.watchMode(path) == oneShot && g.IntN(4) > 0)
}

func (g *generator) watchOp() request {
	path := pick(g, g.validPath(), g.path())
	mode := g.watchMode(path)
	op := pick(g, opCheckWatches, opCheckWatches, opRemoveWatches)
	switch {
	case g.rarely(20):
		return withNumber(pick(g, op, opAddWatch), path, pick(g, -1, 6))
	case mode == oneShot:
		return withNumber(op, path, 1+g.IntN(3))
	case g.IntN(2) == 0:
		return withNumber(opAddWatch, path, mode)
	}
	req := withNumber(op, path, pick(g, 3, 4+mode))
	if g.for38 {
		req.asIn38 = 3
	}
	return req
}

// pathless returns a request with an empty or null path, where Apache's answer is not an accident.
func (g *generator) pathless() request {
	path := pick(g, "", null)
	return pick(g, create(opCreate, path, "", openACL(), 0), withNumber(opDelete, path, -1), setData(path, "", -1), setACL(path, openACL(), -1),
		withWatch(pick(g, opExists, opGetData, opGetChildren), path, false), withPath(opGetACL, path))
}

// ordinary returns a request that may be pipelined with others.
func (g *generator) ordinary() (req request) {
	switch n := g.IntN(20); {
	case g.rarely(50):
		req = g.pathless()
	case n < 7:
		req = g.write(false)
	case n < 10:
		req = g.multi()
	case n < 17:
		req = g.read()
	default:
		req = g.watchOp()
	}
	switch {
	case req.asIn38 != 0:
	case len(req.body) > 0 && g.rarely(60):
		req.body = req.body[:g.IntN(len(req.body))]
		req.about += fmt.Sprint(" cut to ", len(req.body))
	case g.rarely(60):
		req.body = append(req.body, "surplus"...)
	}
	return req
}

// setWatches lists each path in a way that suits its mode.
func (g *generator) setWatches(paths []string) request {
	var lists [5][]string
	for _, path := range paths {
		list := g.IntN(3)
		if mode := g.watchMode(path); mode != oneShot {
			list = 3 + mode
		}
		lists[list] = append(lists[list], path)
	}
	req := request{op: pick(g, opSetWatches, opSetWatches2), writesAgo: pick(g, 0, 1, 10, 100, 1000)}
	for i, list := range lists {
		if i < 3 || req.op == opSetWatches2 {
			req.body = req.body.texts(list)
		}
	}
	req.about = fmt.Sprint(lists, req.writesAgo)
	return req
}

// underQuota returns a request on the subtrees that have quotas. Only the limit on
// nodes moves: Apache, unlike Paddock, refuses to shrink data that is past its limit.
func (g *generator) underQuota() request {
	root := pick(g, "/counted", "/weighed")
	path := root + pick(g, "", "/a", "/b", "/c", "/a/a", "/a/b")
	return pick(g,
		create(opCreate2, path, g.data(), openACL(), pick(g, 0, 0, 1)), create(opCreate, path, g.data(), openACL(), 0),
		setData(path, g.data(), g.version()), withNumber(opDelete, path, -1),
		withWatch(opGetData, "/zookeeper/quota"+root+"/zookeeper_stats", false),
		setData("/zookeeper/quota/counted/zookeeper_limits", pick(g, "count=2,bytes=5", hardLimits(-1, 2+g.IntN(3))), -1))
}

func hardLimits(bytes, count int) string {
	return fmt.Sprintf("count=-1,bytes=-1=;byteHardLimit=%d;countHardLimit=%d", bytes, count)
}
