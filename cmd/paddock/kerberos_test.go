package main

import (
	"strings"
	"testing"

	"github.com/paddock/paddock/cmd/paddock/internal/shell"
	"github.com/paddock/paddock/internal/testkit/kerberostest"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
)

func TestKerberosFlags(t *testing.T) {
	service := kerberostest.NewService(t, "zk/shared@HOME.TEST")
	s := servertest.Start(t, server.Config{JAASFile: service.JAAS, KerberosConfigFile: service.Conf})
	t.Setenv("KRB5_CONFIG", service.Conf)
	t.Setenv("KRB5CCNAME", "FILE:"+service.Cache("ann@HOME.TEST"))
	run := func(line string) *invocation { return invoke(t, nil, strings.Fields(line+" -s "+s.Addr())...) }

	run("create /a data --acl auth::cdrwa --kerberos-service zk/shared").exits(0, "")
	if got := run("acl get /a --kerberos-service zk/shared").exits(0, ""); got != "sasl:ann@HOME.TEST:cdrwa\n" {
		t.Errorf("the ACL is %q", got)
	}
	run("get /a").exits(shell.ExitDenied, "")
	run("get /a --kerberos").exits(shell.ExitDenied, `none leads to "zookeeper/127.0.0.1@HOME.TEST"; run kinit`)
	run("get /a --kerberos-principal bob").exits(shell.ExitDenied, `not of "bob@HOME.TEST"`)
	run("get /a --kerberos-keytab "+service.Conf).exits(shell.ExitDenied, "is not a keytab")
	run("get /a --kerberos --sasl --auth a:b").exits(shell.ExitUsage, "exclude each other")
}
