package chaos

import (
	"fmt"
	"strings"
)

// checkLog looks for signs of a broken invariant.
func checkLog(log string) error {
	for _, sign := range []string{"panic: ", "fatal error: ", "unexpected fault address", "replicas differ"} {
		if at := strings.Index(log, sign); at >= 0 {
			return fmt.Errorf("the log says:\n%s", log[at:min(len(log), at+4000)])
		}
	}
	return nil
}

// checkExit judges a server that stopped by itself, which only a full disk excuses.
func checkExit(code int, log string, diskWasFull bool) error {
	if err := checkLog(log); err != nil {
		return err
	}
	log = strings.TrimSpace(log)
	lastLine := log[strings.LastIndex(log, "\n")+1:]
	if code != 1 || !diskWasFull || !strings.Contains(lastLine, "no space left on device") {
		return fmt.Errorf("it exited with code %d, saying: %s", code, lastLine)
	}
	return nil
}
