//go:build chaos && linux

package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
)

// releasedBinary names the variable that tells the inner process where the first release is.
const releasedBinary = "CHAOS_RELEASED_BINARY"

// startsReleased reports whether a server begins on the first release. The first
// server stays on it while builds are mixed, which keeps the feature level from rising.
func startsReleased(index int) bool { return index%2 == 0 }

// changeBuild restarts one of the servers on the other build.
func (c *campaign) changeBuild(servers []int, rng *rand.Rand) (detail string, heal func()) {
	n := c.nodes[servers[0]]
	if servers[0] == 0 {
		n = c.nodes[1+rng.IntN(serverCount-1)]
	}
	heal = n.kill()
	if n.Binary == "" {
		n.Binary = os.Getenv(releasedBinary)
		return fmt.Sprintf("server %d goes back to the first release", n.ID), heal
	}
	n.Binary = ""
	return fmt.Sprintf("server %d is upgraded", n.ID), heal
}

// finishUpgrade ends the mixed builds, and then sets aside a copy of each server's folder.
func (c *campaign) finishUpgrade() {
	for _, n := range c.nodes {
		if n.Binary != "" {
			c.note("upgrading server %d", n.ID)
			n.Binary = ""
			n.restart()
			c.awaitHealth()
		}
	}
	for _, n := range c.nodes {
		c.await(fmt.Sprintf("server %d is at a higher feature level", n.ID), func(context.Context) error {
			if answer := n.Word("levl"); !strings.Contains(answer, "\nLevel: ") || strings.Contains(answer, "\nLevel: 0") {
				return fmt.Errorf("it says %q", answer)
			}
			return nil
		})
	}
	c.checked.add("rises of the feature level", 1)
	for _, n := range c.nodes {
		c.copyDisk(n)
	}
}
