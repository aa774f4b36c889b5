package main

import "fmt"

const (
	healthyDir   = "/job/healthy"
	unhealthyDir = "/job/unhealthy"
	vertices     = 12
	unreached    = vertices // longer than any path
)

// A round is one attempt at a superstep. Its node holds the plan, and gets a child with each worker's result.
func roundPath(round int) string   { return fmt.Sprint("/job/round-", round) }
func barrierPath(round int) string { return fmt.Sprint("/job/barrier-", round) }

// plan gives vertex v to Workers[v % len(Workers)]. One with no workers ends the job.
type plan struct {
	Workers   []string
	Distances []int // from vertex 0, as far as known
}

// relax does a superstep for one worker's vertices, in a ring where each is linked to those 1 and 3 before it.
func (p plan) relax(worker int) map[int]int {
	distances := map[int]int{}
	for v := worker; v < vertices; v += len(p.Workers) {
		oneBefore := p.Distances[(v+vertices-1)%vertices]
		threeBefore := p.Distances[(v+vertices-3)%vertices]
		distances[v] = min(p.Distances[v], oneBefore+1, threeBefore+1)
	}
	return distances
}
