package health

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxNamed bounds the members that one verdict names.
const maxNamed = 5

// ensemble judges the whole, given the verdict on each member.
func (j *judge) ensemble(members []Verdict) Verdict {
	if !j.anyTakesWrites() {
		return j.withoutLeader()
	}
	var troubles []Verdict
	for i, v := range members {
		m := &j.Members[i]
		// A leader among several voters is replaced. Only a stalled disk stops all writes until then.
		if v.State == Down && m.Role.leads() && (j.voters == 1 || m.DiskStalled) {
			return v
		}
		if v.State != Healthy {
			troubles = append(troubles, v)
		}
	}
	switch {
	case j.WritesRefused:
		return j.refusal(members)
	case len(troubles) > 0:
		return j.degraded(troubles)
	case len(members) == 1:
		return members[0]
	}
	return Verdict{State: Healthy, Reason: fmt.Sprintf("%d of %[1]d servers are well", len(members))}
}

func (j *judge) anyTakesWrites() bool {
	return j.Self.Role.takesWrites() || slices.ContainsFunc(j.Members, func(m Member) bool { return m.Role.takesWrites() })
}

func (j *judge) lacksQuorum() bool { return j.available < j.needed && !j.anyTakesWrites() }

func (j *judge) withoutLeader() Verdict {
	own := j.member(&j.Self)
	switch {
	case j.voters == 1 && j.Self.Voter || j.Self.Blocked && j.lacksQuorum():
		return own
	case j.Empty && j.lacksQuorum():
		return Verdict{Down, NoQuorum, "no leader is within reach: " + j.Self.Obstacle, j.regainQuorum()}
	case j.lacksQuorum():
		const format = "no quorum: %d of %d voters can vote and %d are needed, so %d more must return"
		reason := fmt.Sprintf(format, j.available, j.voters, j.needed, j.needed-j.available)
		return Verdict{Down, NoQuorum, reason, j.regainQuorum()}
	}
	reason := fmt.Sprintf("%d of %d voters can vote, but there is no leader yet", j.available, j.voters)
	if j.Self.Obstacle != "" {
		reason += " (" + j.Self.Obstacle + ")"
	}
	const next = "wait for the election; if that takes over a few seconds, read the voters' logs"
	return Verdict{Down, NoLeader, reason, next}
}

// regainQuorum says which voters must return.
func (j *judge) regainQuorum() string {
	if j.Empty {
		return "start the other members, or check the network to them: a new ensemble needs every listed voter"
	}
	var absent []string
	for i := range j.Members {
		if m := &j.Members[i]; m.Voter && !m.Available {
			absent = append(absent, strconv.FormatUint(m.ID, 10))
		}
	}
	missing := j.needed - j.available
	who := "servers " + joinSome(absent, ", ")
	switch {
	case len(absent) == 1:
		who = "server " + absent[0]
	case missing < len(absent):
		who = fmt.Sprintf("%d of %s", missing, who)
	}
	return "start, reconnect or repair " + who + "; if the data there is lost for good, use paddock recover"
}

// refusal names the voters whose shortage stops the data from growing, and then any that are out.
func (j *judge) refusal(members []Verdict) Verdict {
	var causes, steps []string
	for i := range j.Members {
		if m := &j.Members[i]; m.Voter && m.IsShort() {
			v := j.shortage(m)
			causes = append(causes, v.Reason)
			steps = append(steps, v.Next)
		}
	}
	for i, v := range members {
		if m := &j.Members[i]; m.Voter && !m.IsShort() && v.State == Down {
			causes = append(causes, v.Reason)
			steps = append(steps, v.Next)
		}
	}
	reason := "writes that grow the data are refused"
	if len(causes) > 0 {
		reason += ": " + joinSome(causes, "; ")
	}
	return Verdict{Degraded, WritesRefused, reason, cmp.Or(joinSome(steps, "; "), "read the leader's log")}
}

// degraded has the cause and the next step of the worst trouble.
func (j *judge) degraded(troubles []Verdict) Verdict {
	slices.SortStableFunc(troubles, func(a, b Verdict) int { return b.State.Severity() - a.State.Severity() })
	var reasons []string
	for _, v := range troubles {
		reasons = append(reasons, v.Reason)
	}
	reason := joinSome(reasons, "; ")
	if j.available == j.needed && j.available < j.voters {
		reason += "; losing one more voter would stop all writes"
	}
	return Verdict{Degraded, troubles[0].Cause, reason, troubles[0].Next}
}

func joinSome(items []string, separator string) string {
	if len(items) <= maxNamed {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s%sand %d more", strings.Join(items[:maxNamed], separator), separator, len(items)-maxNamed)
}
