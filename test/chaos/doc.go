// Package chaos runs five real servers in network namespaces under overlapping
// faults, and checks what their clients saw. The campaign needs Linux, root and
// the build tag chaos; `make chaos` runs it. Without the tag, only the tests of
// its plan and its checkers run.
package chaos
