package main

import (
	"path/filepath"
	"testing"

	"github.com/paddock/paddock/internal/testkit/keystoretest"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
)

func TestBackupAndTransferOverHTTPS(t *testing.T) {
	o := operator{t}
	ca := keystoretest.NewCA(t)
	cfg := backupSource()
	cfg.AdminTLS = &server.TLSConfig{
		KeyStore:   server.TLSStore{Location: ca.Issue(t, "server").KeyStore},
		TrustStore: server.TLSStore{Location: ca.TrustStore},
	}
	e := servertest.StartEnsemble(t, 2, cfg)
	leader := e.Leader()
	t.Setenv("PADDOCK_AUTH", "super:secret")
	files := []string{"--admin-tls-ca", ca.TrustStore, "--admin-tls-cert", ca.Issue(t, "operator").KeyStore}

	backup := []string{"backup", "--admin", leader.AdminAddr(), "--to", filepath.Join(t.TempDir(), "backup")}
	o.refused("only HTTPS", backup...)
	o.refused("unknown authority", append(backup, "--admin-tls")...)
	o.refused("https://", append(backup, "--admin-tls", "--admin", "http://"+leader.AdminAddr())...)
	o.run(append(backup, files...)...)

	o.run(append([]string{"member", "transfer", "--server", e.Addr(), "--admin", leader.AdminAddr()}, files...)...)
	if leader.Mode() == "leader" {
		t.Error("the leader has not handed over")
	}
}
