//go:build compat

package migrate

import (
	"bufio"
	"context"
	"os/exec"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/apachetest"
	"github.com/paddock/paddock/internal/testkit/servertest"
)

// javaClient is ZooKeeper's own client, holding an ephemeral node and a watch.
type javaClient struct {
	t     *testing.T
	lines *bufio.Scanner
}

func startJavaClient(t *testing.T, addresses string) javaClient {
	ctx, cancel := context.WithTimeout(t.Context(), 3*servertest.Patience)
	java := exec.CommandContext(ctx, "java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=error", "-cp", apachetest.ChosenClassPath(), "testdata/Holder.java", addresses)
	java.Stderr = t.Output()
	out, err := java.StdoutPipe()
	must(t, err)
	must(t, java.Start())
	t.Cleanup(func() {
		cancel()
		_ = java.Wait() // what it printed decides
	})
	j := javaClient{t, bufio.NewScanner(out)}
	j.expect("holding")
	return j
}

func (j javaClient) expect(line string) {
	j.t.Helper()
	j.lines.Scan()
	if got := j.lines.Text(); got != line {
		j.t.Fatalf("the Java client printed %q, not %q", got, line)
	}
}

func (j javaClient) wantSessionAndWatch(other *client.Client) {
	j.t.Helper()
	create(j.t, other, "/release", nil)
	j.expect("kept")
}
