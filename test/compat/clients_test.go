//go:build compat

package compat

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/paddock/paddock/internal/testkit/apachetest"
	"github.com/paddock/paddock/internal/testkit/keystoretest"
	"github.com/paddock/paddock/internal/testkit/processtest"
)

func TestKazoo(t *testing.T) {
	exercise(t, "/usr/bin/python3", "testdata/kazoo_client.py")
}

func TestCClient(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "c_client")
	build(t, "cc", "-o", binary, "testdata/c_client.c", "-lzookeeper_mt")
	exercise(t, binary)
}

func TestJavaClientAndCurator(t *testing.T) {
	classes := t.TempDir()
	classPath := classes + ":" + apachetest.ChosenClassPath()
	for _, jar := range []string{"curator-client", "curator-framework", "curator-recipes", "guava"} {
		classPath += ":/usr/share/java/" + jar + ".jar"
	}
	build(t, "javac", "-J-XX:TieredStopAtLevel=1", "-d", classes, "-cp", classPath, "testdata/Clients.java")
	java := func(flags ...string) []string {
		return slices.Concat([]string{"java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"},
			flags, []string{"-cp", classPath, "Clients"})
	}
	exercise(t, java()...)

	t.Run("TLS", func(t *testing.T) {
		ca := keystoretest.NewCA(t)
		address := processtest.FreeAddr(t)
		host, port, _ := net.SplitHostPort(address)
		processtest.Start(t, "secureClientPortAddress="+host, "secureClientPort="+port,
			"ssl.keyStore.location="+ca.Issue(t, "server").KeyStore, "ssl.trustStore.location="+ca.TrustStore)
		command := java("-Dzookeeper.client.secure=true", "-Dzookeeper.clientCnxnSocket=org.apache.zookeeper.ClientCnxnSocketNetty",
			"-Dzookeeper.ssl.keyStore.location="+ca.Issue(t, "ann").KeyStore, "-Dzookeeper.ssl.trustStore.location="+ca.TrustStore)
		launch(t, append(command, "identity", address, "x509", "CN=ann")...).expect("passed")
	})

	t.Run("SASL", func(t *testing.T) {
		jaas := func(section, options string) string {
			path := filepath.Join(t.TempDir(), "jaas.conf")
			must(t, os.WriteFile(path, fmt.Appendf(nil, "%s { org.apache.zookeeper.server.auth.DigestLoginModule required %s; };", section, options), 0o600))
			return "java.security.auth.login.config=" + path
		}
		s := processtest.Start(t, jaas("Server", `user_ann="secret"`))
		for password, outcome := range map[string]string{"secret": "ann", "wrong": "refused"} {
			command := java("-Dzookeeper.fips-mode=false", "-D"+jaas("Client", `username="ann" password="`+password+`"`))
			launch(t, append(command, "identity", s.Addr, "sasl", outcome)...).expect("passed")
		}
	})
}
