//go:build !invariants && !race

package invariants

// Enabled says whether this build runs the costly checks.
const Enabled = false
