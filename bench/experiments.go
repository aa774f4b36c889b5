package bench

// Experiments lists the suite, in the order in which it runs.
func Experiments() []Experiment {
	return []Experiment{
		{
			Name:   "throughput",
			About:  "reads and durable writes on one server",
			Cases:  []string{"reads", "writes"},
			traits: byDefault | alternating | twoProtocols,
			run:    throughput,
		},
		{
			Name:   "durability",
			About:  "kill -9 under writes, then read everything back",
			traits: byDefault | ownServers | anyLayer,
			run:    durability,
		},
		{
			Name:   "memory",
			About:  "memory and restart time at a million znodes",
			traits: byDefault | ownServers | anyLayer,
			run:    memory,
		},
		{
			Name:   "ensemble",
			About:  "writes on three servers, which must keep their leader",
			traits: byDefault,
			run:    ensemble,
		},
		{
			Name:   "failover",
			About:  "time to the next write after kill -9 of the leader",
			traits: byDefault | ownServers,
			run:    failover,
		},
		{
			Name:   "frozen",
			About:  "time to the next write after the leader is stopped",
			traits: byDefault | ownServers | anyLayer,
			run:    frozen,
		},
		{
			Name:   "workloads",
			About:  "mixes, larger values, a million keys, creates and deletes, and clients that do not pipeline",
			Cases:  workloadCases(),
			traits: alternating,
			run:    workloads,
		},
		{
			Name:  "paper-throughput",
			About: "saturated throughput against the share of reads, on 1, 3 and 5 servers",
			run:   paperThroughput,
		},
		{
			Name:   "paper-failures",
			About:  "throughput over time while followers and leaders die and return",
			traits: ownServers,
			run:    paperFailures,
		},
		{
			Name:  "paper-latency",
			About: "synchronous creates",
			run:   paperLatency,
		},
		{
			Name:  "paper-barriers",
			About: "double barriers a second",
			run:   paperBarriers,
		},
		{
			Name:  "latency",
			About: "latency against offered load, in an open loop",
			run:   latency,
		},
		{
			Name:   "capacity",
			About:  "the highest open-loop rate at 90% reads with p99 under 10 ms",
			traits: alternating,
			run:    capacity,
		},
		{
			Name:   "core",
			About:  "the Core's CPU time for one operation, which is the ceiling on a machine with more cores",
			traits: ownServers | alternating | anyLayer,
			run:    coreCost,
		},
		{
			Name:   "tls",
			About:  "pipelined reads over TLS against plain",
			traits: ownServers | alternating,
			run:    tlsCost,
		},
		{
			Name:   "snapshot",
			About:  "latency at half of peak load, with and without snapshots of a million znodes",
			traits: ownServers,
			run:    snapshotLatency,
		},
		{
			Name:  "watchers",
			About: "one change told to 1,000 and to 10,000 watchers",
			run:   watchers,
		},
		{
			Name:  "notifications",
			About: "a stream of writes told to 200 recursive watchers",
			run:   notifications,
		},
		{
			Name:  "children",
			About: "listing 10,000 and 100,000 children",
			run:   children,
		},
		{
			Name:  "sessions",
			About: "10,000 sessions with a request in flight on each",
			run:   sessions,
		},
		{
			Name:  "outstanding",
			About: "200,000 writes in flight at once",
			run:   outstanding,
		},
		{
			Name:   stormsName,
			About:  "bursts aimed at the leader of three servers, and what a bystander feels of them",
			Cases:  stormCases(),
			traits: ownServers | anyLayer,
			run:    storms,
		},
		{
			Name:   "memory-large",
			About:  "memory and restart time at ten million znodes",
			traits: ownServers | anyLayer,
			run:    memoryLarge,
		},
		{
			Name:   "allocations",
			About:  "heap allocations for a read",
			traits: ownServers | inProcess,
			run:    allocations,
		},
		{
			Name:   "ceiling",
			About:  "loopback echo and write plus fdatasync, with no server",
			traits: ownServers | inProcess,
			run:    ceiling,
		},
	}
}
