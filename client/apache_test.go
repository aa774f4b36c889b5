//go:build compat

package client_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/apachetest"
	"github.com/paddock/paddock/wire"
)

// startApache runs Apache ZooKeeper, with one SASL user, until the test ends.
func startApache(t *testing.T) (address string) {
	jaas := filepath.Join(t.TempDir(), "jaas.conf")
	check(t, os.WriteFile(jaas, []byte(`Server { org.apache.zookeeper.server.auth.DigestLoginModule required user_ann="secret"; };`), 0o600))
	address = apachetest.Start(t, apachetest.Options{
		Config:    []string{"authProvider.1=org.apache.zookeeper.server.auth.SASLAuthenticationProvider"},
		JavaFlags: []string{"-Djava.security.auth.login.config=" + jaas},
	}).Address
	equal(t, site{t, testContext(t), address, nil}.connect().Protocol(), wire.ZooKeeper)
	return address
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
