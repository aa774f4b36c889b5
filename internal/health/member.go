package health

import (
	"fmt"
	"strconv"
)

// member gives the worst of a member's troubles.
func (j *judge) member(m *Member) Verdict {
	if v := j.outage(m); v.Cause != "" {
		v.State = Down
		return v
	}
	if v := j.weakness(m); v.Cause != "" {
		v.State = Degraded
		return v
	}
	return Verdict{State: Healthy, Reason: j.name(m) + " takes reads and writes"}
}

func (j *judge) name(m *Member) string {
	if j.Alone {
		return "the server"
	}
	return "server " + strconv.FormatUint(m.ID, 10)
}

// about makes a verdict whose reason and next step both name the member, as %s.
func (j *judge) about(m *Member, cause Cause, reason, next string) Verdict {
	name := j.name(m)
	return Verdict{Cause: cause, Reason: fmt.Sprintf(reason, name), Next: fmt.Sprintf(next, name)}
}

// outage says why a member takes no writes. It has no Cause if the member takes them.
func (j *judge) outage(m *Member) (v Verdict) {
	switch {
	case m.Role == Disconnected:
		return j.about(m, Unreachable, "%s is unreachable", "start %s, or check the network to its quorum port")
	case m.Stopping:
		return j.about(m, Stopping, "%s is stopping", "start %s again once it has stopped")
	case m.Stuck:
		return j.about(m, Stuck, "%s has stopped making progress",
			"check that %s has CPU and is not swapping; if it has, end it with SIGQUIT and keep the stacks that it prints")
	case m.DiskStalled:
		return j.about(m, DiskStalled, "the disk of %s has stalled, and a write to it does not finish",
			"check the device under dataLogDir on %s, which serves again by itself once the write finishes")
	case m.Role.takesWrites():
		return v
	case m.Role == CatchingUp:
		v = j.about(m, Joining, "%s is catching up with the leader", "wait for %s, and restart no other member meanwhile")
		if m.Lag > 0 {
			v.Reason += ", and is " + count(m.Lag, "transaction") + " behind"
		}
		return v
	}
	return j.leaderless(m)
}

func (j *judge) leaderless(m *Member) Verdict {
	v := j.about(m, NoLeader, "%s is not serving", "if this lasts, check the network to the leader, and the log of %s")
	if m.Role == ReadOnly {
		v.Reason = j.name(m) + " serves only read-only clients"
	}
	if m.Obstacle != "" {
		v.Reason += " (" + m.Obstacle + ")"
	}
	switch {
	case m.Blocked:
		v.Cause = Blocked
		v.Next = "take the step that the reason names, since " + j.name(m) + " will not rejoin by itself"
	case j.lacksQuorum():
		v.Cause = NoQuorum
		v.Next = j.regainQuorum()
	}
	return v
}

// weakness says what is wrong with a member that takes writes. It has no Cause if nothing is.
func (j *judge) weakness(m *Member) (v Verdict) {
	switch {
	case m.Differs:
		return j.about(m, Differs, "the data of %s differs from the leader's",
			"copy the folders of %s and of the leader, and compare the members with the word hash")
	case m.IsShort():
		v = j.shortage(m)
		if !j.WritesRefused {
			v.Reason += ", but the quorum does not need it, so writes succeed"
		}
	case m.CertificateExpired:
		return j.about(m, CertificateExpired, "a TLS certificate of %s has expired",
			"renew the key store of %s, which loads it without a restart")
	case m.DiskSlow:
		return j.about(m, DiskSlow, "the disk of %s is slow to finish writes",
			"look for other users of the device under dataLogDir on %s, or give the log a disk of its own")
	case m.Lag > j.maxLag || m.Behind:
		v = j.about(m, Lagging, "%s is behind the leader", "if the lag of %s does not fall, check its disk and its network")
		if m.Lag > 0 {
			v.Reason += " by " + count(m.Lag, "transaction")
		}
	case m.SnapshotFailed:
		return j.about(m, SnapshotFailed, "the last snapshot of %s failed, so its log cannot be purged",
			"read the cause in the log of %s")
	case m.RenewalRefused:
		return j.about(m, RenewalRefused, "%s cannot use its renewed TLS files, and keeps the earlier ones",
			"read the cause in the log of %s")
	}
	return v
}

func (j *judge) shortage(m *Member) Verdict {
	next := "read which in the log of %s"
	switch {
	case m.ShortOfDisk && m.ShortOfMemory:
		next = "delete nodes, or add disk space and raise memoryLimit on %s"
	case m.ShortOfDisk:
		next = "free or add disk space on %s, or delete nodes"
	case m.ShortOfMemory:
		next = "delete nodes, or raise memoryLimit on %s"
	}
	return j.about(m, ShortOfSpace, "%s is short of "+m.ShortOf(), next)
}

func count(n int64, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}
