//go:build race

package processtest

// raceDetector makes the servers of a test that runs under the detector run under it too.
const raceDetector = true

// Overhead is about how many times the usual memory and time a server takes under the detector.
const Overhead = 10
