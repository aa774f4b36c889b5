package server_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/sasl"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/server"
	"github.com/paddock/paddock/wire"
)

// rule says who may make a request about a guarded node, which has the open child "old".
type rule struct {
	needs   wire.Perm // any one of these; 0: nothing
	request wire.Request
	below   string    // what follows the node's path in the request's
	allowed wire.Code // the outcome when it is allowed
	inside  []wire.Op // the requests that can hold it
	nested  bool      // it is valid only inside another request
	event   bool      // the server sends it, and request subscribes to it
	early   bool      // it needs no identity under enforce.auth
}

func operationRules(memberLine string) map[wire.Op]rule {
	const read = wire.PermRead
	multi, multiRead := []wire.Op{wire.OpMulti}, []wire.Op{wire.OpMultiRead}
	anyVersion := wire.Request{Version: wire.AnyVersion}
	return map[wire.Op]rule{
		wire.OpCreate:           {needs: wire.PermCreate, below: "/new", inside: multi},
		wire.OpDelete:           {needs: wire.PermDelete, below: "/old", inside: multi},
		wire.OpDeleteTree:       {needs: wire.PermDelete, request: anyVersion},
		wire.OpSetData:          {needs: wire.PermWrite, inside: multi},
		wire.OpSetACL:           {needs: wire.PermAdmin, request: anyVersion, inside: multi},
		wire.OpRaiseCounter:     {needs: wire.PermCreate, request: wire.Request{Flags: wire.FlagStat}, inside: multi, nested: true},
		wire.OpReconfig:         {needs: wire.PermWrite, request: wire.Request{Members: &wire.MembershipChange{Joining: []byte(memberLine), FromVersion: -1}}},
		wire.OpExists:           {needs: read},
		wire.OpGetData:          {needs: read, inside: multiRead},
		wire.OpGetChildren:      {needs: read, inside: multiRead},
		wire.OpGetACL:           {needs: read | wire.PermAdmin},
		wire.OpCountDescendants: {needs: read},
		wire.OpChildrenPage:     {needs: read},
		wire.OpTreePage:         {needs: read},
		wire.OpCheck:            {needs: read, inside: multi, nested: true},
		wire.OpCheckCreated:     {needs: read, inside: multi, nested: true, allowed: wire.ErrFenced},
		wire.OpCheckAbsent:      {inside: multi, nested: true, allowed: wire.ErrNodeExists},
		wire.OpNotification:     {needs: read, event: true, request: wire.Request{Op: wire.OpAddWatch, WatchKind: wire.WatchRecursive}},
		wire.OpStreamEvent:      {needs: read, event: true, request: wire.Request{Op: wire.OpOpenStream, Zxid: -1}},
		wire.OpMulti:            {},
		wire.OpMultiRead:        {},
		wire.OpAddWatch:         {request: wire.Request{WatchKind: wire.WatchPersistent}},
		wire.OpSetWatches:       {},
		wire.OpCheckWatches:     {request: wire.Request{WatchKind: wire.WatchAny}, allowed: wire.ErrNoWatcher},
		wire.OpRemoveWatches:    {request: wire.Request{WatchKind: wire.WatchAny}, allowed: wire.ErrNoWatcher},
		wire.OpOpenStream:       {},
		wire.OpCloseStream:      {},
		wire.OpGetEphemerals:    {},
		wire.OpSync:             {},
		wire.OpPing:             {},
		wire.OpWhoAmI:           {},
		wire.OpAuth:             {early: true, request: wire.Request{Scheme: []byte("digest"), Data: []byte("eve:x")}},
		wire.OpSASL:             {early: true},
		wire.OpCloseSession:     {early: true},
	}
}

// form is one way to send an operation.
type form struct {
	rule
	op, outer wire.Op
	protocol  wire.Protocol
}

func (f form) String() string { return fmt.Sprintf("%v in %v over %v", f.op, f.outer, f.protocol) }

func (f form) about(path string) wire.Request {
	request := f.request
	request.Path = []byte(path + f.below)
	if !f.event {
		request.Op = f.op
	}
	if f.outer != f.op {
		return wire.Request{Op: f.outer, Ops: []wire.Request{request}}
	}
	return request
}

// everyForm fails the test if an operation has no rule, or its rule leaves out a request that can hold it.
func everyForm(t *trial, memberLine string) (forms []form) {
	rules := operationRules(memberLine)
	manual := securityManual(t)
	for number := range 256 {
		op := wire.Op(number)
		r, found := rules[op]
		if strings.HasPrefix(op.String(), "op(") {
			continue
		} else if !found || !strings.Contains(manual, "`"+op.String()+"`") {
			t.Fatalf("%v needs a rule, here and in docs/security.md", op)
		}
		for _, outer := range []wire.Op{wire.OpMulti, wire.OpMultiRead} {
			var decoded wire.Request
			wire.DecodeRequestBody(wire.AppendRequestBody(nil, &wire.Request{Op: outer, Ops: []wire.Request{{Op: op, Members: r.request.Members}}}), &decoded)
			if (decoded.Refusal == wire.OK) != slices.Contains(r.inside, outer) {
				t.Fatalf("the rule of %v is wrong about its place in a %v", op, outer)
			}
		}
		if !r.nested {
			r.inside = append(slices.Clone(r.inside), op)
		}
		for _, outer := range r.inside {
			forms = append(forms, form{r, op, outer, wire.Native})
			nativeOnly := op == wire.OpSetACL && outer == wire.OpMulti
			if op.InZooKeeper() && !nativeOnly || op == wire.OpNotification {
				forms = append(forms, form{r, op, outer, wire.ZooKeeper})
			}
		}
	}
	return forms
}

func securityManual(t *trial) string {
	text, err := os.ReadFile("../docs/security.md")
	t.ok(err)
	return string(text)
}

// The caller is on a follower, so that its identities must reach the leader.
func TestEveryOperationObeysItsRule(tt *testing.T) {
	cfg := server.Config{SuperDigest: trialOwner("root").ID, ReconfigEnabled: true}
	t := newTrial(tt, &cfg)
	e := servertest.StartEnsemble(t, 3, cfg)
	follower := notLeading(e)
	root := t.connectTo(follower.Addr(), trialUser("root"))
	login := wire.Request{Op: wire.OpAuth, Scheme: []byte("digest"), Data: []byte("ann:ann-password")}
	for i, f := range everyForm(t, follower.Config().Members[0]+";"+e[0].Addr()) {
		for _, granted := range []wire.Perm{0, wire.PermRead, wire.PermWrite, wire.PermCreate, wire.PermDelete, wire.PermAdmin} {
			path := t.create(root, fmt.Sprintf("/%d-%d", i, granted), "private").Path
			t.create(root, path+"/old", "")
			guarded := map[bool]string{false: path, true: "/zookeeper/config"}[f.op == wire.OpReconfig]
			t.ok(trialError(root.SetACL(t.ctx, guarded, []client.ACL{trialOwner("bob"), client.DigestACL(granted, "ann", "ann-password")}, -1)))

			ann := servertest.DialRaw(t, follower.Addr(), wire.Hello{Protocol: f.protocol})
			ann.Expect(wire.OK, login)
			replies := ann.Ask(f.about(path))
			if len(replies) == 0 {
				t.Fatalf("%v got no reply", f)
			}
			got, want := replies[0].Err, f.allowed
			if f.outer == wire.OpMultiRead && f.op != f.outer {
				got = replies[0].Results[0].Err
			}
			if f.op != wire.OpCloseSession && (f.event || f.needs == 0) {
				t.ok(trialError(root.Set(t.ctx, path, []byte("private"), -1)))
				ann.Expect(wire.OK, wire.Request{Op: wire.OpSync, Path: []byte("/")})
			}
			heard := slices.ContainsFunc(ann.Events, func(e wire.Reply) bool { return e.Event != 0 || len(e.Entries) > 0 })
			if f.event && !heard {
				got = wire.ErrNoAuth
			}
			if f.needs != 0 && f.needs&granted == 0 {
				want = wire.ErrNoAuth
			}
			if got != want {
				t.Errorf("%v with the permissions %d: got %q, want %q", f, granted, got, want)
			}
			for _, reply := range slices.Concat(replies, ann.Events, replies[0].Results) {
				if granted != wire.PermRead && f.op != wire.OpReconfig && (heard || len(reply.Data)+len(reply.Names)+len(reply.Entries) > 0) {
					t.Errorf("%v without READ showed %+v", f, reply)
				}
				if granted == wire.PermCreate && reply.HasStat {
					t.Errorf("%v with only CREATE showed a Stat", f)
				}
			}
			ann.Conn.Close()
		}
	}
}

func TestEveryOperationObeysEnforcedAuthentication(tt *testing.T) {
	t := startTrial(tt, server.Config{JAASFile: trialJAAS(tt), EnforceAuthSchemes: []string{"sasl"}})
	for _, f := range everyForm(t, "") {
		want := map[bool]wire.Code{false: wire.ErrAuthRequired}[f.early]
		replies := servertest.DialRaw(t, t.server.Addr(), wire.Hello{Protocol: f.protocol}).Ask(f.about("/zookeeper"))
		if len(replies) != 1 || replies[0].Err != want {
			t.Errorf("%v: got %+v, want %q", f, replies, want)
		}
	}
}

// sessionProof is the Authorization header with which a caller shows that it has a session.
func sessionProof(c *client.Client) string {
	own := c.Session()
	return fmt.Sprintf("session %s:%x", txn.Hex(own.ID), txn.SecretOf(own.Password[:]))
}

func TestEveryAdminCommandObeysItsRule(tt *testing.T) {
	t := startTrial(tt, withSuperUser(tt, server.Config{MetricsAddress: anyLoopbackPort}))
	ann := t.connect(trialUser("ann"))
	t.create(ann, "/a", "private")
	open := strings.Fields(`configuration connection_stat_reset connections dirs dump environment get_trace_mask hash initial_configuration
		is_read_only last_snapshot leader monitor observer_connection_stat_reset observers restore ruok server_stats set_trace_mask stat_reset
		stats system_properties voting_view watch_summary watches watches_by_path zabstate log_level sessions top`)
	links := regexp.MustCompile(`(/commands/(\w+))`).FindAllStringSubmatch(callAdmin(t, http.MethodGet, t.server.AdminAddr(), "/commands", "").body, -1)
	trialEqual(t, len(links) > len(open), true)
	for _, link := range links {
		for _, method := range []string{http.MethodGet, http.MethodPost} {
			answer := callAdmin(t, method, t.server.AdminAddr(), link[1], "")
			refused := answer.status == http.StatusUnauthorized || answer.status == http.StatusMethodNotAllowed
			if refused == slices.Contains(open, link[2]) || strings.Contains(answer.body, "private") {
				t.Errorf("%s %s answered a stranger with %d %s", method, link[1], answer.status, answer.body)
			}
			for _, authorization := range []string{sessionProof(ann), "digest ann:ann-password", "digest root:guess"} {
				status := callAdmin(t, method, t.server.AdminAddr(), link[1], authorization).status
				if refused && !slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden, http.StatusMethodNotAllowed}, status) {
					t.Errorf("%s %s answered %q with %d", method, link[1], authorization, status)
				}
			}
			trialEqual(t, callAdmin(t, method, t.server.Config().MetricsAddress, link[1], superAuthorization).status, http.StatusNotFound)
		}
	}
}

func TestKeptResultsNeedTheSessionsPassword(tt *testing.T) {
	t := startTrial(tt, server.Config{})
	create := wire.Request{Op: wire.OpCreate, Path: []byte("/n"), Mode: wire.PersistentSequential}
	owner := servertest.DialRaw(t, t.server.Addr(), wire.Hello{Protocol: wire.Native})
	first := owner.Expect(wire.OK, create)
	password := owner.Welcome.Password[:]
	resume := func(protocol wire.Protocol, password []byte) *servertest.Raw {
		return servertest.DialRaw(t, t.server.Addr(), wire.Hello{Protocol: protocol, Session: owner.Welcome.Session, Password: password})
	}
	for _, protocol := range []wire.Protocol{wire.Native, wire.ZooKeeper} {
		for _, guess := range [][]byte{nil, make([]byte, 16), password[:15], append(slices.Clone(password), 0)} {
			stranger := resume(protocol, guess)
			trialEqual(t, stranger.Welcome.Session, 0)
			trialEqual(t, stranger.Welcome.LastWriteID, 0)
			trialEqual(t, len(stranger.Ask(create)), 0)
		}
	}
	owner.Expect(wire.OK, wire.Request{Op: wire.OpPing})
	trialEqual(t, string(resume(wire.Native, password).Expect(wire.OK, create).Path), string(first.Path))
}

func TestWatchedPathsCannotForgeLinesOfAReport(tt *testing.T) {
	t := startTrial(tt, server.Config{FourLetterWords: []string{"*"}})
	servertest.DialRaw(t, t.server.Addr(), wire.Hello{}).Expect(wire.OK, wire.Request{Op: wire.OpAddWatch, Path: []byte("/a\n/forged\x1b[2J"), WatchKind: wire.WatchPersistent})
	for _, word := range []string{"wchc", "wchp"} {
		if answer := wordAnswer(t, sendWord(t, t.server.Addr(), word)); !strings.Contains(answer, `"/a\n/forged\x1b[2J"`) {
			t.Errorf("%s answered %q", word, answer)
		}
	}
}

func TestSASLIdentityThatDoesNotFitIsRefused(tt *testing.T) {
	t := startTrial(tt, server.Config{JAASFile: trialJAAS(tt)})
	c := servertest.DialRaw(t, t.server.Addr(), wire.Hello{})
	for i := range 31 {
		c.Expect(wire.OK, wire.Request{Op: wire.OpAuth, Scheme: []byte("digest"), Data: fmt.Append(nil, "user", i, ":x")})
	}
	response, _, err := sasl.Respond(c.Expect(wire.OK, wire.Request{Op: wire.OpSASL}).Data, "ann", "ann-password", rand.Reader)
	t.ok(err)
	c.Expect(wire.ErrAuthFailed, wire.Request{Op: wire.OpSASL, Data: response})
	t.logged("authentication failed", "identities")
}

func TestReportsNameNoNodeThatACLsHide(tt *testing.T) {
	t := startTrial(tt, withSuperUser(tt, server.Config{MetricsAddress: anyLoopbackPort, FourLetterWords: []string{"*"}}))
	ann := t.connect(trialUser("ann"))
	createAll(t, ann, "/merger", "/zookeeper/quota/merger", "/zookeeper/quota/merger/zookeeper_limits\tcount=9")
	t.ok(trialError(ann.SetACL(t.ctx, "/", []client.ACL{trialOwner("ann")}, -1)))

	reports := map[string]string{"metrics port": callAdmin(t, http.MethodGet, t.server.Config().MetricsAddress, "/metrics", "").body}
	for _, route := range []string{"/metrics", "/status.json", "/top.json", "/readyz?verbose", "/commands/monitor", "/commands/sessions"} {
		reports[route] = callAdmin(t, http.MethodGet, t.server.AdminAddr(), route, sessionProof(ann)).body
	}
	for _, word := range []string{"mntr", "well", "levl"} {
		reports[word] = wordAnswer(t, sendWord(t, t.server.Addr(), word))
	}
	for name, report := range reports {
		if report == "" || strings.Contains(report, "merger") {
			t.Errorf("%s answered %.200q", name, report)
		}
	}
	awaitMetrics(t, t.server, `quota_count_limit_per_namespace{key="hidden/1"} 9`)
}
