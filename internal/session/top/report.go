package top

import (
	"cmp"
	"math"
	"slices"
)

// MaxRows is the most that a table of a Report can have.
const MaxRows = 100

// Report is the load of a server, or of several.
type Report struct {
	Seconds float64 `json:"seconds"` // the time that the report covers
	Total   Rates   `json:"total"`

	ByRequests []Client `json:"byRequests"`
	ByBytes    []Client `json:"byBytes"`
	ByWatches  []Client `json:"byWatches"`
	ByErrors   []Client `json:"byErrors"`

	Paths   []Path `json:"paths"`
	Parents []Path `json:"parents"` // each with the requests for all its children

	HidesPaths bool `json:"hidesPaths"` // some were left out, since the viewer may not see them
}

// Rates are per second.
type Rates struct {
	Requests float64 `json:"requests"`
	BytesIn  float64 `json:"bytesIn"`
	BytesOut float64 `json:"bytesOut"`
	Errors   float64 `json:"errors"`
}

// Client is a connection, or the connections of one host and identity that have ended.
type Client struct {
	Server   string `json:"server"`
	Address  string `json:"address"`
	Session  string `json:"session,omitempty"`
	Identity string `json:"identity,omitempty"`
	Closed   int    `json:"closed,omitempty"` // connections
	Rates
	LastError string `json:"lastError,omitempty"`
	Watches   int    `json:"watches"`
}

// Path is the estimated load on a path, per second.
type Path struct {
	Path   string  `json:"path"`
	Reads  float64 `json:"reads"`
	Writes float64 `json:"writes"`
	From   string  `json:"from"` // one host that asks: the one with the majority, if any has
}

// Clients returns the four tables of clients.
func (r *Report) Clients() [4]*[]Client {
	return [...]*[]Client{&r.ByRequests, &r.ByBytes, &r.ByWatches, &r.ByErrors}
}

// scores are in the order of Report.Clients.
func (c *Client) scores() [4]float64 {
	return [...]float64{c.Requests, c.BytesIn + c.BytesOut, float64(c.Watches), c.Errors}
}

func (r *Rates) add(more Rates) {
	r.Requests = rounded(r.Requests + more.Requests)
	r.BytesIn = rounded(r.BytesIn + more.BytesIn)
	r.BytesOut = rounded(r.BytesOut + more.BytesOut)
	r.Errors = rounded(r.Errors + more.Errors)
}

func rounded(rate float64) float64 { return math.Round(rate*100) / 100 }

// Merge adds up reports, and keeps the first rows of each table.
func Merge(reports []Report, rows int) (merged Report) {
	var paths, parents []Path
	for _, r := range reports {
		merged.Seconds = max(merged.Seconds, r.Seconds)
		merged.Total.add(r.Total)
		merged.HidesPaths = merged.HidesPaths || r.HidesPaths
		for i, table := range merged.Clients() {
			*table = append(*table, *r.Clients()[i]...)
		}
		paths = append(paths, r.Paths...)
		parents = append(parents, r.Parents...)
	}
	for i, table := range merged.Clients() {
		slices.SortStableFunc(*table, func(a, b Client) int { return cmp.Compare(b.scores()[i], a.scores()[i]) })
		*table = first(*table, rows)
	}
	merged.Paths = busiest(paths, rows)
	merged.Parents = busiest(parents, rows)
	return merged
}

// busiest adds up the rows of each path, and keeps the From of its largest.
func busiest(parts []Path, rows int) []Path {
	byLoad := func(a, b Path) int {
		return cmp.Or(cmp.Compare(b.Reads+b.Writes, a.Reads+a.Writes), cmp.Compare(a.Path, b.Path))
	}
	slices.SortFunc(parts, byLoad)
	var sums []Path
	index := map[string]int{}
	for _, part := range parts {
		i, seen := index[part.Path]
		if !seen {
			i = len(sums)
			index[part.Path] = i
			sums = append(sums, Path{Path: part.Path, From: part.From})
		}
		sums[i].Reads = rounded(sums[i].Reads + part.Reads)
		sums[i].Writes = rounded(sums[i].Writes + part.Writes)
	}
	slices.SortFunc(sums, byLoad)
	return first(sums, rows)
}

// first is never nil, which JSON would show as null.
func first[T any](table []T, rows int) []T { return append([]T{}, table[:min(len(table), rows)]...) }
