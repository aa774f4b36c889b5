// Package process tests real server processes: kills, pauses, partitions and
// clients that misbehave.
package process
