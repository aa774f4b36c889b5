package shell

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/paddock/paddock/internal/session/top"
)

// topPoller asks every member for its load, and lets none hold up the others. A report waits
// a short time for a straggler, and later reports do not wait for it until it answers promptly.
// Its request goes on meanwhile, and the answer goes into the next report.
type topPoller struct {
	session  *Session   // its own, since requests outlast a report
	proving  sync.Mutex // guards the session's connection
	sources  []*topSource
	results  chan topResult // has room for one from each source
	requests sync.WaitGroup
}

// topSource is a member, and the state of its requests. At most one is under way.
type topSource struct {
	member    *adminMember
	isAsked   bool
	isAwaited bool       // the present report has asked it, and waits for it
	isSlow    bool       // its last request failed, or was a straggler
	answer    *topAnswer // nil once reported
	err       error      // of its last request
}

type topAnswer struct {
	Server    string
	SuperUser bool
	Top       top.Report
}

type topResult struct {
	source *topSource
	answer *topAnswer
	err    error
	took   time.Duration
}

func (s *Session) newTopPoller(ctx context.Context, admin AdminPort, stragglerWait time.Duration) (*topPoller, error) {
	own := &Session{Target: s.Target, Err: s.Err, added: s.added}
	own.stragglerWait = stragglerWait
	members, err := own.adminMembers(ctx, admin)
	if err != nil {
		return nil, err
	}
	p := &topPoller{session: own, results: make(chan topResult, len(members))}
	responsive, _ := own.addresses() // adminMembers has checked them
	for _, m := range members {
		p.sources = append(p.sources, &topSource{member: m})
		if m.silence != nil {
			responsive = slices.DeleteFunc(responsive, func(address string) bool { return address == m.client })
		}
	}
	own.Server = cmp.Or(strings.Join(responsive, ","), own.Server)
	return p, nil
}

// close waits for the requests, whose context must have ended.
func (p *topPoller) close() {
	p.requests.Wait()
	p.session.Close()
}

// poll makes a report. It also fails if no member is in it.
func (p *topPoller) poll(ctx context.Context, rows int) (TopReport, error) {
	for range len(p.results) {
		p.record(<-p.results)
	}
	// Opening a session is a write, so the super user is not made to wait for one.
	proof := sync.OnceValue(func() string {
		p.proving.Lock()
		defer p.proving.Unlock()
		return p.session.sessionProof(ctx)
	})
	for _, source := range p.sources {
		source.isAwaited = !source.isAsked && !source.isSlow
		if !source.isAsked {
			source.isAsked = true
			p.requests.Go(func() { p.results <- p.ask(ctx, source, proof) })
		}
	}
	p.await()
	return p.report(rows)
}

func (p *topPoller) ask(ctx context.Context, source *topSource, proof func() string) topResult {
	started := time.Now()
	// A path may be among the first of the ensemble, and of no one member.
	query := url.Values{"rows": {strconv.Itoa(top.MaxRows)}}
	answer := new(topAnswer)
	body, err := source.member.view(ctx, p.session, "top", query, proof)
	if err == nil {
		err = json.Unmarshal(body, answer)
	}
	if err != nil {
		return topResult{source: source, err: err}
	}
	return topResult{source: source, answer: answer, took: time.Since(started)}
}

func (p *topPoller) record(r topResult) {
	r.source.isSlow = r.err != nil || !r.source.isAwaited && r.took > p.session.stragglerWait
	r.source.isAsked = false
	r.source.isAwaited = false
	r.source.answer = r.answer
	r.source.err = r.err
}

// await waits for a first answer, and from then on at most the straggler wait for the prompt members.
func (p *topPoller) await() {
	isAsked := func(s *topSource) bool { return s.isAsked }
	hasAnswer := func(s *topSource) bool { return s.answer != nil }
	for slices.ContainsFunc(p.sources, isAsked) && !slices.ContainsFunc(p.sources, hasAnswer) {
		p.record(<-p.results)
	}
	late := time.After(p.session.stragglerWait)
	for slices.ContainsFunc(p.sources, func(s *topSource) bool { return s.isAwaited }) {
		select {
		case result := <-p.results:
			p.record(result)
		case <-late:
			return
		}
	}
}

func (p *topPoller) report(rows int) (TopReport, error) {
	result := TopReport{Time: timestamp(time.Now().UnixMilli()), Servers: []string{}, Missing: []Unanswered{}}
	var loads []top.Report
	var failures []error
	for _, source := range p.sources {
		source.isAwaited = false
		answer := source.answer
		if answer == nil {
			failure := cmp.Or(source.err, errors.New("no answer yet (--interval)"))
			result.Missing = append(result.Missing, Unanswered{source.member.name, failure.Error()})
			failures = append(failures, fmt.Errorf("%s: %w", source.member.name, failure))
			continue
		}
		source.answer = nil
		result.SuperUser = answer.SuperUser && (result.SuperUser || len(loads) == 0)
		result.Servers = append(result.Servers, answer.Server)
		loads = append(loads, answer.Top)
	}
	result.Report = top.Merge(loads, rows)
	if len(loads) > 0 {
		return result, nil
	}
	return result, errors.Join(failures...)
}
