package main

import (
	"os"
	"runtime"
	"runtime/debug"
)

// tuneRuntime fits Go's runtime to a server process, unless the environment has
// its own settings. The caller must keep the result alive.
func tuneRuntime() (ballast []byte) {
	// Setting the number ends Go's tracking of the container's limit, so it is left alone on a large machine.
	const enoughProcs = 8
	if os.Getenv("GOMAXPROCS") == "" && runtime.GOMAXPROCS(0) < enoughProcs {
		// An event loop in epoll and the log writer in fsync each hold a P while
		// they use no CPU, and the runtime is slow to take it back.
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 2)
	}
	if os.Getenv("GOGC") == "" {
		// The tree is outside the heap, which is then either tiny or full of
		// clients' buffers. The ballast, which is never touched, spaces out the
		// collections of the first kind, and the percentage bounds the second.
		debug.SetGCPercent(50)
		ballast = make([]byte, 16<<20)
	}
	return ballast
}
