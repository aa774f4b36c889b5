package shell

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
)

// release is what a server says of its build and its ensemble.
type release struct {
	version      string
	level, known *int64 // nil for ZooKeeper
	ensemble     string
}

// parseVersion reads the first line of srvr.
func parseVersion(text string) (r release) {
	text, _, _ = strings.Cut(text, ",")
	number, rest, _ := strings.Cut(text, "-")
	if version, isPaddock := strings.CutPrefix(rest, "paddock-"); isPaddock {
		return release{version: version}
	}
	return release{version: zooKeeperPrefix + number}
}

const zooKeeperPrefix = "zookeeper-"

// askLevels completes the release of each server that may be Paddock.
func (p *prober) askLevels(ctx context.Context, servers []serverView) {
	var group sync.WaitGroup
	for i := range servers {
		s := &servers[i]
		if s.version == "" && s.verdicts == nil || strings.HasPrefix(s.version, zooKeeperPrefix) {
			continue
		}
		group.Go(func() {
			if text, _, err := p.ask(ctx, s.address, "levl"); err == nil {
				s.parseLevels(text)
			}
		})
	}
	group.Wait()
}

// parseLevels reads the answer to levl. The first release gives none, and knows only level 0.
func (r *release) parseLevels(text string) {
	r.level = new(int64)
	r.known = new(int64)
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
		number, _ := strconv.ParseInt(value, 10, 64)
		switch key {
		case "Version":
			r.version = value
		case "Level":
			*r.level = number
		case "Known level":
			*r.known = number
		case "Ensemble":
			r.ensemble = value
		}
	}
}

// level returns the highest feature level that a server has logged, or nil if none said.
func (v survey) level() (level *int64) {
	for _, s := range v.servers {
		if s.level != nil && (level == nil || *s.level > *level) {
			level = s.level
		}
	}
	return level
}

// splitReason says why the servers that serve are not one ensemble. It is empty if they are.
func (v survey) splitReason() string {
	for i, a := range v.servers {
		for _, b := range v.servers[:i] {
			switch {
			case !a.inQuorum() || !b.inQuorum():
			case a.ensemble != "" && b.ensemble != "" && a.ensemble != b.ensemble:
				return fmt.Sprintf("%s and %s belong to different ensembles", b.address, a.address)
			case a.mode == "leader" && b.mode == "leader" && a.remote != b.remote && a.member != nil && b.member != nil:
				return fmt.Sprintf("%s and %s both lead", b.address, a.address)
			}
		}
	}
	return ""
}
