// Package compat tests that Paddock answers as Apache ZooKeeper 3.9 does. Its
// plain tests pin replies byte for byte. Those with the build tag compat run
// Apache's server and other projects' clients: "make compat" installs and runs them.
// It also upgrades an ensemble from Paddock's first release.
package compat
