// Package migrate moves data between Apache ZooKeeper and Paddock. Its tests need
// the build tag compat, and make all their files with Debian's ZooKeeper.
package migrate
