//go:build compat

package client_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/wire"
)

// startApache runs Debian's ZooKeeper on loopback until the test ends.
func startApache(t *testing.T) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	port := listener.Addr().(*net.TCPAddr).Port
	listener.Close()
	dir := t.TempDir()
	config, jaas := filepath.Join(dir, "zoo.cfg"), filepath.Join(dir, "jaas.conf")
	check(t, os.WriteFile(config, fmt.Appendf(nil, `dataDir=%s
clientPortAddress=127.0.0.1
clientPort=%d
admin.enableServer=false
extendedTypesEnabled=true
authProvider.1=org.apache.zookeeper.server.auth.SASLAuthenticationProvider
`, dir, port), 0o600))
	check(t, os.WriteFile(jaas, []byte(`Server { org.apache.zookeeper.server.auth.DigestLoginModule required user_ann="secret"; };`), 0o600))
	apache := exec.CommandContext(t.Context(), "java", "-Xmx256m", "-Djava.security.auth.login.config="+jaas,
		"-cp", "/usr/share/java/zookeeper.jar", "org.apache.zookeeper.server.quorum.QuorumPeerMain", config)
	check(t, apache.Start())
	t.Cleanup(func() { _ = apache.Wait() })

	address = listener.Addr().String()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for {
		c, err := client.Connect(ctx, address)
		if err == nil {
			equal(t, c.Protocol(), wire.ZooKeeper)
			check(t, c.Close())
			return address
		}
		check(t, ctx.Err())
	}
}

func TestApache(t *testing.T) {
	address := startApache(t)
	testOperations(t, address)
	t.Run("sasl", func(t *testing.T) {
		s := site{t, testContext(t), address, nil}
		identities, err := s.connect(client.WithSASL("ann", "secret")).WhoAmI(s.ctx)
		check(t, err)
		equal(t, slices.Contains(identities, client.Identity{Scheme: "sasl", ID: "ann"}), true)
		wantError(t, errOf(client.Connect(s.ctx, address, client.WithSASL("ann", "wrong"))), client.ErrAuthFailed)
	})
	t.Run("reconfig", func(t *testing.T) {
		s := site{t, testContext(t), address, nil}
		wantError(t, errOf(s.connect().Reconfig(s.ctx, client.Reconfiguration{Leaving: []string{"1"}})), wire.ErrReconfigDisabled)
	})
}
