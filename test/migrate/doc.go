// Package migrate moves data between Apache ZooKeeper and Paddock. Its tests need
// the build tag compat, and run a real ZooKeeper: see package apachetest.
package migrate
