package config

import (
	"bytes"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/testkit/kerberostest"
)

// These are the properties about SASL that ZooKeeper 3.9.5 reads, but for those that turn it on between peers.
const saslProperties = `
	zookeeper.SASLAuthenticationProvider.superPassword=pw zookeeper.letAnySaslUserDoX=anyone zookeeper.superUser=root
	zookeeper.allowSaslFailedClients=true zookeeper.sessionRequireClientSASLAuth=true zookeeper.sasl.serverconfig=S
	zookeeper.kerberos.removeHostFromPrincipal=true zookeeper.kerberos.removeRealmFromPrincipal=true
	zookeeper.security.auth_to_local=RULE:[1:$1]DEFAULT zookeeper.requireKerberosConfig=true zookeeper.kinit=/bin/kinit
	zookeeper.kerberos.canonicalizeHostNames=true zookeeper.kerberos.minReLoginTimeMs=1 zookeeper.jaasLoginRenew=1
	zookeeper.sasl.client=true zookeeper.sasl.clientconfig=C zookeeper.sasl.client.username=zk
	zookeeper.sasl.client.canonicalize.hostname=false zookeeper.server.principal=zk/host zookeeper.server.realm=R
	quorum.auth.kerberos.servicePrincipal=zk/_HOST quorum.auth.learner.saslLoginContext=L quorum.auth.server.saslLoginContext=S
	java.security.krb5.conf=/k java.security.krb5.realm=R java.security.krb5.kdc=k sun.security.jgss.native=true`

func TestEverySASLPropertyTakesEffectOrIsReported(t *testing.T) {
	const base = minimalConfig + keyJAASFile + "=j\n"
	for property := range strings.FieldsSeq(saslProperties) {
		line := strings.TrimPrefix(property, "zookeeper.")
		key, value, _ := strings.Cut(line, "=")
		for _, source := range []struct{ file, flags string }{{line, ""}, {"", "-D" + property}} {
			c, notices := mustLoad(t, base+source.file, "SERVER_JVMFLAGS="+source.flags)
			isReported := false
			for _, notice := range notices {
				isReported = isReported || strings.Contains(notice.Text, "ignored") && strings.Contains(notice.Text, `"`+key+`"`)
				if notice.Level != slog.LevelInfo {
					t.Errorf("%s: %s", line, notice.Text)
				}
			}
			switch {
			case isReported:
			case key == keySuperPassword:
				expectSettings(t, c, key+"=(hidden)")
			case key == "superUser":
				expectSettings(t, c, key+".1="+value)
			default:
				expectSettings(t, c, line)
			}
		}
	}
}

func TestSASLSettingsThatMislead(t *testing.T) {
	c, notices := mustLoad(t, minimalConfig+keyRemoveRealm+"=True\n"+keySuperPassword+"=pw")
	if text := fmt.Sprint(notices); c.KerberosRemoveRealm || !strings.Contains(text, "counts as false") || !strings.Contains(text, "does nothing") {
		t.Errorf("got %v, with %s", c.KerberosRemoveRealm, text)
	}
	for line, key := range map[string]string{
		"SASLAuthenticationProvider.superPasword=pw": keySuperPassword,
		"kerberos.removeRealmFromPrinciple=true":     keyRemoveRealm,
	} {
		_, notices := mustLoad(t, minimalConfig+line)
		expectWarning(t, line, notices, "nearest known key is "+key)
	}
	for line, want := range map[string]string{
		keySuperPassword + "=":    "let anyone in",
		keyRules + "=RULE:[1:$3]": keyRules,
	} {
		_, _, err := Load(writeFile(t, t.TempDir(), "zoo.cfg", minimalConfig+line), nil, nil)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", line, err, want)
		}
	}

	var log bytes.Buffer
	jaas := writeFile(t, t.TempDir(), "jaas", `Server { m required user_ann="pw"; };`)
	opened, err := Config{JAASFile: jaas, SASLSuperPassword: "pw", Logger: slog.New(slog.NewTextHandler(&log, nil))}.OpenSASL()
	if err != nil || len(opened.Users) != 1 || !strings.Contains(log.String(), "user_super") {
		t.Errorf("without user_super: got %d users, %v, and the log %q", len(opened.Users), err, &log)
	}
}

func TestValidateReadsTheKeytab(t *testing.T) {
	service := kerberostest.NewService(t, "zookeeper/host@HOME.TEST")
	c := Config{JAASFile: service.JAAS, KerberosConfigFile: service.Conf}
	if err := c.Validate(); err != nil {
		t.Error(err)
	}
	writeFile(t, "", service.Keytab, "")
	if err := c.Validate(); err == nil || !strings.Contains(err.Error(), service.Keytab+" is not a keytab") {
		t.Errorf("got %v", err)
	}
}
