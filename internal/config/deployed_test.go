package config

import (
	"bytes"
	"fmt"
	"log/slog"
	"reflect"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/testkit/keystoretest"
)

// These are settings with which ZooKeeper starts.

const threePeersConfig = twoPeersConfig + "server.1=127.0.0.1:2888:3888;2181\n"

func warningsIn(notices []Notice) (text string) {
	for _, notice := range notices {
		if notice.Level == slog.LevelWarn {
			text += notice.Text + "\n"
		}
	}
	return text
}

func expectWarning(t *testing.T, input string, notices []Notice, want string) {
	t.Helper()
	if got := warningsIn(notices); (got == "") != (want == "") || !strings.Contains(got, want) {
		t.Errorf("%q: the warnings are %q, want %q", input, got, want)
	}
}

func TestHarmlessSettingsStart(t *testing.T) {
	for _, c := range []struct{ line, settings, warning string }{
		{"jute.maxbuffer=31457280", "jute.maxbuffer=31457280", ""},
		{"jute.maxbuffer=0x7fffffff", "jute.maxbuffer=32505856", "31 MiB"},
		{"skipACL=true", "skipACL=no", "skipACL"},
		{"skipACL=YES", "skipACL=no", "skipACL"},
		{"zookeeper.skipACL=yes", "skipACL=no", "zookeeper.skipACL"},
		{"forceSync=false", "forceSync=yes", "forceSync"},
		{"enforceQuota=yes", "enforceQuota=false", "enforceQuota"},
		{"fsync.warningthresholdms=-5", "fsync.warningthresholdms=1000", "its default"},
		{"snapCount=", "snapCount=0", "snapCount"},
		{"maxClientCnxns=-1\nmaxCnxns=-1", "maxClientCnxns=0 maxCnxns=0", ""},
		{"autopurge.purgeInterval=-1\nautopurge.snapRetainCount=-1", "autopurge.purgeInterval=0 autopurge.snapRetainCount=3", ""},
		{"initLimit=0\nsyncLimit=0\nsnapSizeLimitInKb=-2", "initLimit=10 snapSizeLimitInKb=0", ""},
		{"ssl.quorum.allowReverseDnsLookup=true\nssl.allowReverseDnsLookup=false", "", ""},
		{"emulate353TTLNodes=true", "", ""},
		{"ssl.client.enable=true", "", "unknown key"},
		{"fips-mode=true", "", "fips-mode"},
		{"quorum.auth.enableSasl=true\nquorum.auth.serverRequireSasl=false", "", "sslQuorum"},
		{"metricsProvider.className=com.example.Metrics", "", "/metrics"},
		{"DigestAuthenticationProvider.superDigest=secret", "DigestAuthenticationProvider.superDigest=", "nobody"},
		{"DigestAuthenticationProvider.digestAlg=MD5", "DigestAuthenticationProvider.digestAlg=MD5", ""},
		{"client.portUnification=true", "client.portUnification=false", "ssl.keyStore.location"},
		{"portUnification=true", "portUnification=false", "ssl.quorum.keyStore.location"},
		{"sslQuorum=true", "sslQuorum=false", "standalone"},
		{"admin.needClientAuth=true", "admin.needClientAuth=false", "admin.forceHttps"},
		{"admin.forceHttps=true\nadmin.enableServer=false", "admin.forceHttps=false", ""},
		{"server.1=a:1:2\ngroup.1=1\nweight.1=1", "", ""},
		{"ensembleAuthName=a, b", "ensembleAuthName=a,b authProvider.ensemble=" + authPackage + "EnsembleAuthenticationProvider", ""},
	} {
		loaded, notices := mustLoad(t, minimalConfig+c.line)
		expectSettings(t, loaded, c.settings)
		expectWarning(t, c.line, notices, c.warning)
	}
}

func TestKeyIsRefusedOnlyWhereItIsUsed(t *testing.T) {
	const peers = "server.1=a:1:2\nmyid=1\nstandaloneEnabled=false\n"
	forClients := []string{"secureClientPort=2281", "client.portUnification=true"}
	forPeers := []string{peers + "sslQuorum=true", peers + "portUnification=true", "admin.forceHttps=true"}
	for line, uses := range map[string][]string{
		"ssl.crl=true":                        forClients,
		"ssl.context.supplier.class=X":        forClients,
		"ssl.keyStore.type=JCEKS":             forClients,
		"ssl.hostnameVerification=yes":        forClients,
		"ssl.quorum.protocol=TLSv1.1":         forPeers,
		"ssl.quorum.context.supplier.class=X": forPeers,
		"quorum.auth.serverRequireSasl=true":  {peers},
	} {
		key, _, _ := strings.Cut(line, "=")
		_, notices := mustLoad(t, minimalConfig+line)
		expectWarning(t, line, notices, key)
		for _, use := range uses {
			_, _, err := Load(writeFile(t, t.TempDir(), "zoo.cfg", minimalConfig+line+"\n"+use), nil, nil)
			if err == nil || !strings.Contains(err.Error(), key) {
				t.Errorf("%s with %q: got %v, want an error that names the key", line, use, err)
			}
		}
	}
}

func TestJAASFileWithoutLoginsStartsUnlessSASLIsRequired(t *testing.T) {
	for _, text := range []string{`Client { m required username="ann"; };`, `Server { m required; };`} {
		var log bytes.Buffer
		c := Config{JAASFile: writeFile(t, t.TempDir(), "jaas", text), Logger: slog.New(slog.NewTextHandler(&log, nil))}
		if err := c.Validate(); err != nil || !strings.Contains(log.String(), "no client can log in") {
			t.Errorf("%s: got %v, and the log %q", text, err, &log)
		}
		c.EnforceAuthSchemes = []string{"sasl"}
		if err := c.Validate(); err == nil || !strings.Contains(err.Error(), "Server") {
			t.Errorf("%s, where SASL is required: got %v", text, err)
		}
	}
}

func TestOnlyQuorumRulesThatEqualAMajorityStart(t *testing.T) {
	for lines, refusal := range map[string]string{
		"group.1=1:2:3": "",
		"group.1=1 group.2=2 group.3=3 weight.1=7":           "",
		"group.1=1:2:3 weight.1=2 weight.2=2 weight.3=3":     "",
		"group.1=1:2:3 server.4=d:1:2:observer":              "",
		"oraclePath=/x":                                      "",
		"group.1=1:2:3 weight.1=2":                           "[2 3] are a quorum",
		"group.1=1:2:3 weight.3=0":                           "[1 3] are a quorum",
		"group.1=1:2 group.2=3":                              "[1 2] are a quorum",
		"group.1=1:2:3:4 server.4=d:1:2:observer weight.4=1": "are a quorum",
		"group.1=1:2":                                        "server 3 is in no group",
		"group.1=1:2:3 group.2=3":                            "in a group already",
		"oraclePath=/x server.3=c:1:2:observer":              "add a third",
	} {
		_, err := loadPasted(t, threePeersConfig+strings.ReplaceAll(lines, " ", "\n"))
		if (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
			t.Errorf("%s: got %v, want %q", lines, err, refusal)
		}
	}
}

func TestLinesAreReadAsJavaReadsThem(t *testing.T) {
	for _, text := range []string{
		"=====\nsnapCount=7\n: x",
		"snap\\\n   Count=7",
		"snapCount\\\n=7",
		"snapCount=\\\n\\\n 7\\",
		"# not continued \\\nsnapCount=7",
		"dataLogDir=a\\\\\nsnapCount=7",
		"dataLogDir=a\\\n\nsnapCount=7",
		"snapCount=7\n== \\\nsnapCount=8",
	} {
		c, notices := mustLoad(t, minimalConfig+text)
		if c.SnapCount != 7 || len(notices) > 0 {
			t.Errorf("%q: snapCount is %d, %v", text, c.SnapCount, notices)
		}
	}
	if _, err := loadPasted(t, "a\\\nb=c\n===\nd=\\u12"); err == nil || !strings.Contains(err.Error(), "Line 4") {
		t.Errorf("a bad escape gave %v", err)
	}
}

func TestNoSecurityFlagIsDroppedInSilence(t *testing.T) {
	for variable, want := range map[string]string{
		"JVMFLAGS=-Xmx1g -Dzookeeper.log.dir=/l -Dzookeeper.client.secure=true -Djava.security.egd=x -Dcom.example=1": "",

		"JVMFLAGS=-Dzookeeper.NewProvider.password=hunter2":          "NewProvider.password",
		"SERVER_JVMFLAGS=-Djavax.net.ssl.trustStorePassword=hunter2": "javax.net.ssl",
		"JVMFLAGS=-DskipACL=yes":                                     "skipACL does nothing",
		"KAFKA_OPTS=-Djava.security.auth.login.config=hunter2":       "KAFKA_OPTS is not read",
	} {
		c, notices := mustLoad(t, minimalConfig, variable)
		expectWarning(t, variable, notices, want)
		if c.SkipACL || strings.Contains(fmt.Sprint(notices), "hunter2") {
			t.Errorf("%s: skipACL is %v, and the notices are %v", variable, c.SkipACL, notices)
		}
	}

	dir := t.TempDir()
	writeFile(t, dir, "java.env", "# -Dzookeeper.skipACL=yes\n"+
		`SERVER_JVMFLAGS="-Dzookeeper.enforce.auth.enabled=true -Dzookeeper.snapCount=5"`)
	_, notices, err := Load(writeFile(t, dir, "zoo.cfg", minimalConfig+"snapCount=5"), nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	expectWarning(t, "java.env", notices, `java.env is not read, and has the flags ["zookeeper.enforce.auth.enabled"]`)
}

func storeLines(prefix string, ca *keystoretest.CA, identity keystoretest.Identity) string {
	return prefix + "keyStore.location=" + identity.KeyStore + "\n" + prefix + "trustStore.location=" + ca.TrustStore + "\n"
}

func TestStepsTowardsTLS(t *testing.T) {
	ca := keystoretest.NewCA(t)
	base := threePeersConfig + "admin.serverPort=81\n" + storeLines(quorumTLSPrefix, ca, ca.Issue(t, "a"))
	type ports struct {
		dialsTLS, acceptsPlain bool
		adminClientAuth        string
		adminPlain             bool
	}
	for lines, want := range map[string]ports{
		"portUnification=true":                 {acceptsPlain: true},
		"portUnification=true\nsslQuorum=true": {dialsTLS: true, acceptsPlain: true},
		"sslQuorum=true":                       {dialsTLS: true},

		"sslQuorum=true\nadmin.portUnification=true": {dialsTLS: true, adminClientAuth: "none", adminPlain: true},
		"sslQuorum=true\nadmin.portUnification=true\nadmin.forceHttps=true\nadmin.needClientAuth=true": {
			dialsTLS: true, adminClientAuth: "need",
		},
	} {
		c, _ := mustLoad(t, base+lines)
		got := ports{dialsTLS: !c.QuorumDialPlain, acceptsPlain: c.QuorumPortUnification, adminPlain: c.AdminPortUnification}
		if c.AdminTLS != nil {
			got.adminClientAuth = c.AdminTLS.ClientAuth
		}
		if got != want || c.QuorumTLS.ClientAuth != "need" {
			t.Errorf("%q: got %+v", lines, got)
		}
		text := ""
		for _, setting := range c.Settings() {
			text += setting.Key + "=" + setting.Value + "\n"
		}
		if again, _ := mustLoad(t, text); !reflect.DeepEqual(again, c) {
			t.Errorf("%q: its settings load as %+v", lines, again)
		}
	}
}

func TestPeersWithoutCertificatesGetAWarning(t *testing.T) {
	ca := keystoretest.NewCA(t)
	base := threePeersConfig + "sslQuorum=true\n" + storeLines(quorumTLSPrefix, ca, ca.Issue(t, "a"))
	for auth, want := range map[string]string{"need": "", "WANT": "pose as a member", "none": "pose as a member"} {
		_, notices := mustLoad(t, base+"ssl.quorum.clientAuth="+auth)
		expectWarning(t, auth, notices, want)
	}
}

func TestCheckWarnsOfACertificateThatPeersWouldRefuse(t *testing.T) {
	ca := keystoretest.NewCA(t)
	base := threePeersConfig + "sslQuorum=true\n" + storeLines(quorumTLSPrefix, ca, ca.Issue(t, "shared", "127.0.0.9"))
	for line, want := range map[string]string{
		"":                                      "not for 127.0.0.1: issue one that names it, or set hostnameVerification=false",
		"server.1=0.0.0.0:2888:3888;2181":       "names=[127.0.0.9]",
		"server.1=127.0.0.9:2888:3888;2181":     "",
		"ssl.quorum.hostnameVerification=false": "",
	} {
		var log bytes.Buffer
		c, _ := mustLoad(t, base+line)
		c.Logger = slog.New(slog.NewTextHandler(&log, nil))
		if err := c.Validate(); err != nil || (log.Len() == 0) != (want == "") || !strings.Contains(log.String(), want) {
			t.Errorf("%q: %v, and the log says %q", line, err, &log)
		}
	}
}
