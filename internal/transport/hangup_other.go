//go:build !linux

package transport

// halfCloseEvent is not needed with kqueue, whose EV_EOF counts as an error event.
const halfCloseEvent = 0
