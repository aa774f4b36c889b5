//go:build !race

package processtest

const raceDetector = false

// Overhead multiplies a test's memory limits and divides its heaviest loads. Only the race detector raises it.
const Overhead = 1
