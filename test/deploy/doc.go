// Package deploy tests the files in deploy/. The tests with the build tag "kubernetes", which
// "make kubernetes" runs, install the chart on a real control plane. No container runtime is
// involved: the test stands in for the node, and runs each container as a process.
package deploy
