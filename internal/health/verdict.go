package health

// State is the one word of a verdict.
type State string

// The states, from the best to the worst.
const (
	Healthy  State = "healthy"
	Degraded State = "degraded" // it takes writes, but needs attention
	Down     State = "down"     // it takes none
)

// Severity is 0 for Healthy, 1 for Degraded and 2 for Down.
func (s State) Severity() int {
	switch s {
	case Healthy:
		return 0
	case Degraded:
		return 1
	}
	return 2
}

// Cause names the kind of a verdict's reason. There are few, so that they can be labels of a metric.
type Cause string

// The causes. docs/monitoring.md explains each.
const (
	Stopping           Cause = "stopping"
	Stuck              Cause = "stuck"
	DiskStalled        Cause = "disk stalled"
	Unreachable        Cause = "unreachable"
	Blocked            Cause = "blocked"
	Joining            Cause = "catching up"
	NoQuorum           Cause = "no quorum"
	NoLeader           Cause = "no leader"
	WritesRefused      Cause = "writes refused"
	Differs            Cause = "replicas differ"
	ShortOfSpace       Cause = "short of space"
	CertificateExpired Cause = "certificate expired"
	DiskSlow           Cause = "disk slow"
	Lagging            Cause = "lagging"
	SnapshotFailed     Cause = "snapshot failed"
	RenewalRefused     Cause = "renewal refused"
)

// Verdict says how a server or an ensemble is, why, and what to do. A healthy one has no Cause or Next.
type Verdict struct {
	State  State  `json:"state"`
	Cause  Cause  `json:"cause,omitempty"`
	Reason string `json:"reason"`
	Next   string `json:"next,omitempty"`
}

// Brief gives the state and any cause, as in "degraded (disk slow)".
func (v Verdict) Brief() string {
	if v.Cause == "" {
		return string(v.State)
	}
	return string(v.State) + " (" + string(v.Cause) + ")"
}

// Report is a server's verdicts, with the facts behind them.
type Report struct {
	Server   Verdict `json:"server"`
	Ensemble Verdict `json:"ensemble"`
	// Members has the Server verdict of each of Facts.Members.
	Members []Verdict `json:"members"`
	Facts   Facts     `json:"facts"`
}

// MaxLag is how many transactions a healthy member may be behind its leader.
const MaxLag = 100_000

// Judge gives the verdicts.
func Judge(facts Facts, maxLag int64) Report {
	j := judge{Facts: facts, maxLag: maxLag}
	j.voters, j.available, j.needed = facts.Quorum()
	r := Report{Facts: facts}
	for i := range facts.Members {
		r.Members = append(r.Members, j.member(&facts.Members[i]))
	}
	r.Ensemble = j.ensemble(r.Members)
	r.Server = j.member(&facts.Self).within(r.Ensemble)
	for i, own := range r.Members {
		r.Members[i] = own.within(r.Ensemble)
	}
	return r
}

// within gives a member the ensemble's verdict, if the ensemble's trouble affects the clients of every member.
func (v Verdict) within(ensemble Verdict) Verdict {
	affectsAll := ensemble.State == Down || ensemble.Cause == WritesRefused
	if affectsAll && v.State != Down {
		return ensemble
	}
	return v
}

type judge struct {
	Facts
	maxLag                    int64
	voters, available, needed int
}
