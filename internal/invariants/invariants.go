// Package invariants switches the checks that cost too much for a release. The
// build tag "invariants" turns them on, and so does the race detector. Callers
// guard each check with Enabled, so that other builds contain none of it.
package invariants

// Poison overwrites freed memory, so that a later use of it gives a wrong answer and not a stale one.
func Poison(freed []byte) {
	for i := range freed {
		freed[i] = 0xdb
	}
}
