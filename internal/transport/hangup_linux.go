package transport

import "golang.org/x/sys/unix"

// halfCloseEvent marks the end of a client's output, which epoll does not count as an error.
const halfCloseEvent = unix.EPOLLRDHUP
