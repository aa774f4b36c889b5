//go:build race

package processtest

// raceDetector makes the servers of a test that runs under the detector run under it too.
const raceDetector = true
