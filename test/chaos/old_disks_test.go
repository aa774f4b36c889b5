//go:build chaos && linux

package chaos

import "os"

// copyDisk sets aside a copy of a server's folder. The server then joins its leader
// again, and all the others log that, which is what lets them tell the copy from the folder.
func (c *campaign) copyDisk(n *node) {
	c.note("copying the folder of server %d", n.ID)
	heal := n.kill()
	must(c.t, os.RemoveAll(n.oldFolder), os.CopyFS(n.oldFolder, os.DirFS(n.DataDir)))
	n.returned = false
	heal()
	c.awaitHealth()
	c.awaitHealth() // the first time, some took their write before it had joined
}

// renewOldDisks replaces the copies that have been used, so that recent ones return as well as old ones.
func (c *campaign) renewOldDisks() {
	for _, n := range c.nodes {
		if n.returned {
			c.copyDisk(n)
		}
	}
}

// returnDisk gives a stopped server the older copy of its folder.
func (n *node) returnDisk() {
	n.returned = true
	n.replaceFolder(func() { must(n.t, os.RemoveAll(n.DataDir), os.CopyFS(n.DataDir, os.DirFS(n.oldFolder))) })
}
