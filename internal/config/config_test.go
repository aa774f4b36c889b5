package config

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/paddock/paddock/internal/keystore"
	"github.com/paddock/paddock/internal/testkit/keystoretest"
)

const (
	minimalConfig  = "dataDir=/data\nclientPort=2181\n"
	twoPeersConfig = "dataDir=/data\nmyid=1\nserver.2=b:2888:3888\nserver.3=c:2888:3888\n"
)

func writeFile(t testing.TB, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func mustLoad(t *testing.T, text string, environ ...string) (Config, []Notice) {
	t.Helper()
	c, notices, err := Load(writeFile(t, t.TempDir(), "zoo.cfg", text), nil, environ)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return c, notices
}

func expectSettings(t *testing.T, c Config, want string) {
	t.Helper()
	settings := c.Settings()
	for pair := range strings.FieldsSeq(want) {
		key, value, _ := strings.Cut(pair, "=")
		got := ""
		if i := slices.IndexFunc(settings, func(s Setting) bool { return s.Key == key }); i >= 0 {
			got = settings[i].Value
		}
		if got != value {
			t.Errorf("%s is %q, want %q", key, got, value)
		}
	}
}

func TestDefaults(t *testing.T) {
	c, err := Config{DataDir: "d", ClientAddress: "127.0.0.1:0", ID: 7}.WithDefaults()
	if err != nil {
		t.Fatal(err)
	}
	expectSettings(t, c, "dataLogDir=d clientPort=0 minSessionTimeout=6000 maxSessionTimeout=60000 jute.maxbuffer=1048575 "+
		"maxClientCnxns=0 admin.enableServer=false autopurge.snapRetainCount=3 minFreeDisk=268435456 peerTimeout=1000")
	if again, err := c.WithDefaults(); err != nil || !reflect.DeepEqual(again, c) {
		t.Errorf("a second pass gave %+v, %v", again, err)
	}
	if set, err := c.MemberSet(); err != nil || !set.Standalone() || !set.IsVoter(7) {
		t.Errorf("membership %+v, %v", set, err)
	}

	c, notices, err := Load("", nil, nil)
	if err != nil || len(notices) > 0 || c.ClientAddress != "127.0.0.1:2181" || c.AdminAddress != "127.0.0.1:8080" || !c.AdminOptional {
		t.Errorf("no file: %+v, %v, %v", c, notices, err)
	}
	expectSettings(t, c, "dataDir=./paddock-data maxClientCnxns=0 4lw.commands.whitelist=conf,envi,isro,mntr,ruok,srvr,stat")

	c, _ = mustLoad(t, minimalConfig)
	expectSettings(t, c, "clientPortAddress=0.0.0.0 maxClientCnxns=60 4lw.commands.whitelist=srvr autopurge.purgeInterval=1")
}

func TestStructIsChecked(t *testing.T) {
	for want, c := range map[string]Config{
		"tickTime":             {TickTime: 2000},
		"maxCnxns":             {MaxConnections: -1},
		"jute.maxbuffer":       {MaxRequestBytes: 31<<20 + 1},
		"clientPort":           {ClientAddress: "localhost"},
		"secureClientPort":     {SecureClientAddress: ":2281"},
		"ssl.quorum.keyStore.": {QuorumTLS: &keystore.Options{}},
		"no server.0 line":     {Members: []string{"server.1=a:1:2", "server.2=b:1:2"}},
		keyJAASFile:            {JAASFile: filepath.Join(t.TempDir(), "missing")},
	} {
		if err := c.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestValues(t *testing.T) {
	for text, want := range map[string]string{
		minimalConfig + "4lw.commands.whitelist: ruok, mntr, conf":               "4lw.commands.whitelist=conf,mntr,ruok,srvr",
		minimalConfig + "readonlymode.enabled=TRUE":                              "4lw.commands.whitelist=isro,srvr",
		minimalConfig + "dataLogDir=/${x}/a#b":                                   "dataLogDir=/${x}/a#b",
		minimalConfig + "jute.maxbuffer=0x400000\nmemoryLimit=2GiB":              "jute.maxbuffer=4194304 memoryLimit=2147483648",
		minimalConfig + "zookeeper.snapCount=010\npeerTimeout=1.5s":              "snapCount=10 peerTimeout=1500",
		minimalConfig + "tickTime=100\ntickTime 2000\nminSessionTimeout=-1":      "minSessionTimeout=4000",
		minimalConfig + "autopurge.purgeInterval=0\nsnapSizeLimitInKb=5":         "autopurge.purgeInterval=0 snapSizeLimitInKb=5",
		minimalConfig + "forceSync=no\nskipACL=false\nfips-mode=false":           "forceSync=no skipACL=no",
		minimalConfig + "clientPortAddress=[::1]":                                "admin.serverAddress=::1 admin.serverPort=8080",
		minimalConfig + "admin.enableServer=false\nadmin.serverPort=9":           "admin.serverPort=",
		minimalConfig + "metricsProvider.className=" + prometheusClass:           "metricsProvider.httpPort=7000",
		minimalConfig + "superUser=a\nsuperUser.x=b":                             "superUser.1=a superUser.2=b",
		minimalConfig + "DigestAuthenticationProvider.superDigest=super:abc=":    "DigestAuthenticationProvider.superDigest=(hidden)",
		minimalConfig + "server.5=a:2888:3888":                                   "server.5=",
		minimalConfig + "server.0=a:2888:3888\nstandaloneEnabled=false\nmyid=0":  "server.0=a:2888:3888:participant",
		"dataDir=/data\nserver.1=localhost:2888:3888;2182":                       "clientPort=2182 server.1=",
		twoPeersConfig + "server.1=a:2888:3888:participant\nclientPort=2791":     "clientPort=2791 server.3=c:2888:3888:participant",
		twoPeersConfig + "server.1=[::]:2888:3888;2181":                          "clientPort=2181 server.1=[::]:2888:3888:participant;0.0.0.0:2181",
		twoPeersConfig + "server.1=a:2888:3888;2181\nclientPortAddress=10.0.0.1": "clientPortAddress=10.0.0.1",

		minimalConfig + "sessionRequireClientSASLAuth=true\nenforce.auth.enabled=true\nenforce.auth.schemes=digest\n" + keyJAASFile + "=j": "enforce.auth.schemes=sasl",

		"dataDir=/data\nclientPort=0\nsecureClientPort=2281\nssl.keyStore.location=k.jks\nssl.keyStore.password=x\nssl.clientAuth=NONE\nssl.protocol=TLSv1.2": "clientPort= ssl.keyStore.password=(hidden) ssl.clientAuth=none ssl.enabledProtocols=TLSv1.2 ssl.quorum.clientHostnameVerification=",
	} {
		c, _ := mustLoad(t, text)
		expectSettings(t, c, want)
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"clientPort=2181": "dataDir",
		twoPeersConfig + "server.1=0.0.0.0:2888:3888":                "no client port is set",
		twoPeersConfig + "server.1=a:2888:2888;2181":                 "election port",
		twoPeersConfig + "server.1=b:2888:3888;2181":                 "both have the address",
		twoPeersConfig + "server.1=a:2888:3888;2181\nclientPort=218": "disagrees",
		twoPeersConfig + "clientPort=2181":                           "no server.1 line: add it",
		minimalConfig + "server.1=a:1:2\nserver.2=b:1:2":             "myid",
		minimalConfig + "server.1=a:1:2\ndynamicConfigFile=x":        "dynamicConfigFile",
		minimalConfig + "tickTime=2000 # two seconds":                "start of a line",
		minimalConfig + "\x00":                                       "not text",
	} {
		_, _, err := Load(writeFile(t, t.TempDir(), "zoo.cfg", text), nil, nil)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", text, err, want)
		}
	}
	for line := range strings.FieldsSeq(`tickTime=0 tickTime=2.000 clientPort=65536 clientPortAddress=a:1 memoryLimit=1,5GiB
		memoryLimit=1.5 reconfigEnabled=yes minSessionTimeout=99999999 enforce.auth.enabled=yes
		group.1=a weight.1=-1 admin.forceHttps=true electionAlg=0
		authProvider.1=com.example.Mine secureClientPort=2181 sessionRequireClientSASLAuth=true enforce.auth.enabled=true
		DigestAuthenticationProvider.digestAlg=MD2 standaloneEnabled=false server.x=a:1:2 secureClientPortAddress=a`) {
		key, _, _ := strings.Cut(line, "=")
		_, _, err := Load(writeFile(t, t.TempDir(), "zoo.cfg", minimalConfig+line), nil, nil)
		if err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%s: got %v, want an error that names the key", line, err)
		}
	}
}

func TestNotices(t *testing.T) {
	_, notices := mustLoad(t, minimalConfig+"preAllocSize=1\nnio.numWorkerThreads=2\nmaxClientCnxn=5\n")
	want := []Notice{
		{slog.LevelWarn, `unknown key "maxClientCnxn" is ignored; the nearest known key is maxClientCnxns`},
		{slog.LevelInfo, `these keys tune only ZooKeeper or its JVM, and are ignored: ["nio.numWorkerThreads" "preAllocSize"]`},
	}
	if !slices.Equal(notices, want) {
		t.Errorf("got %v", notices)
	}
}

func TestAsEditorsSaveIt(t *testing.T) {
	const clean = "dataDir=/data\n! comment\nclientPort = 2181 \n4lw.commands.whitelist=ruok,\\\n  mntr\ndataLogDir"
	want, _ := mustLoad(t, clean)
	expectSettings(t, want, "4lw.commands.whitelist=mntr,ruok,srvr dataLogDir=/data")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, text := range []string{"\ufeff" + clean, utf16, strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r")} {
		if got, _ := mustLoad(t, text); !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v", text, got)
		}
	}
}

func TestEncodings(t *testing.T) {
	for _, text := range []string{"dataLogDir=/\xe9\n", `dataLogDir=/\u00e9` + "\n", "\ufeffdataLogDir=/é\n"} {
		if c, notices := mustLoad(t, text+minimalConfig); c.DataLogDir != "/é" || len(notices) > 0 {
			t.Errorf("%q: got %q, %v", text, c.DataLogDir, notices)
		}
	}
	if _, notices := mustLoad(t, minimalConfig+"dataLogDir=/é"); len(notices) != 1 || !strings.Contains(notices[0].Text, "ISO-8859-1") {
		t.Errorf("UTF-8 without a mark: %v", notices)
	}
}

func TestPrecedence(t *testing.T) {
	path := writeFile(t, t.TempDir(), "zoo.cfg", minimalConfig+"tickTime=1\nsnapCount=1\ninitLimit=1")
	c, notices, err := Load(path, map[string]string{"tickTime": "3"}, []string{
		"PADDOCK_TICKTIME=2", "PADDOCK_SNAP_COUNT=2", "PADDOCK_4LW_COMMANDS_WHITELIST=ruok", "PADDOCK_SYNC_LIMIT=",
		"PADDOCK_MYID=10", "PADDOCK_SERVER_10=a:1:2", "PADDOCK_SERVER_2=b:1:2",
		"PADDOCK_SERVER=a:2181", "PADDOCK_LOCK_TOKEN=7", "PADDOCK_LOCK_NODE=/a", "PADDOCK_PORT=tcp://10.0.0.1:2181", "PADDOCK_CLIENT_PORT=tcp://10.0.0.1:2181",
		"PADDOCK_SERVICE_HOST=10.0.0.1", "PADDOCK_SERVER_SERVICE_PORT_CLIENT=2181", "PADDOCK_PORT_2181_TCP_ADDR=10.0.0.1",
		"JVMFLAGS=-Xmx1g -Djute.maxbuffer=2000 -Dzookeeper.initLimit=9 -Dzookeeper.log.dir=/log",
	})
	if err != nil || slices.ContainsFunc(notices, func(n Notice) bool { return n.Level > slog.LevelInfo }) {
		t.Fatal(notices, err)
	}
	expectSettings(t, c, "tickTime=3 snapCount=2 initLimit=1 jute.maxbuffer=2000 clientPort=2181 myid=10 "+
		"server.10=a:1:2:participant 4lw.commands.whitelist=ruok,srvr")

	for _, variable := range []string{"PADDOCK_SSL_CRL=true", "PADDOCK_GROUP_1=x", "SERVER_JVMFLAGS=-Dzookeeper.ssl.ocsp=true"} {
		if _, _, err := Load(path, nil, []string{variable, "PADDOCK_CLIENT_PORT_UNIFICATION=true"}); err == nil {
			t.Errorf("%s was accepted", variable)
		}
	}
}

func TestDynamicFileAndMyID(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir, "myid", "\ufeff2\r\n")
	dynamic := writeFile(t, dir, "zoo.cfg.dynamic.100000000", "server.1=a:1:2:participant;0.0.0.0:2181\nserver.2=b:1:2:observer;0.0.0.0:2182\n")
	c, notices := mustLoad(t, "peerType=participant\ndataDir="+dir+"\ndynamicConfigFile="+dynamic)
	set, err := c.MemberSet()
	if err != nil || c.ID != 2 || c.ClientAddress != "0.0.0.0:2182" || !slices.Equal(set.Voters(), []uint64{1}) || len(notices) != 1 {
		t.Errorf("got %+v, %v, %v", c, notices, err)
	}
}

func TestServerPrincipalIsNoMemberLine(t *testing.T) {
	dynamic := writeFile(t, t.TempDir(), "members", "server.1=a:1:2\nserver.2=b:1:2\n")
	text := minimalConfig + "myid=1\nserver.realm=R\ndynamicConfigFile=" + dynamic
	c, _ := mustLoad(t, text, "JVMFLAGS=-Dzookeeper.server.principal=zookeeper/a")
	if len(c.Members) != 2 {
		t.Errorf("the members are %q", c.Members)
	}
}

func TestSettingsLoadAgain(t *testing.T) {
	ca := keystoretest.NewCA(t)
	stores := "%[1]skeyStore.location=" + ca.Issue(t, "a").KeyStore + "\n%[1]strustStore.location=" + ca.TrustStore + "\n"
	want, _ := mustLoad(t, twoPeersConfig+"server.1=127.0.0.1:1:2;2181\nsecureClientPort=2281\nsslQuorum=true\nadmin.serverPort=81\n"+
		"snapSizeLimitInKb=9\nautopurge.purgeInterval=0\nextendedTypesEnabled=false\n"+fmt.Sprintf(stores, "ssl.")+fmt.Sprintf(stores, "ssl.quorum."))
	if err := want.Validate(); err != nil {
		t.Fatal(err)
	}
	if want.ClientTLS.VerifyClientHostname || !want.QuorumTLS.VerifyClientHostname || want.AdminOptional || !want.TTLDisabled {
		t.Errorf("got %+v", want)
	}
	text := ""
	for _, setting := range want.Settings() {
		text += setting.Key + "=" + setting.Value + "\n"
	}
	if got, notices := mustLoad(t, text); !reflect.DeepEqual(got, want) || len(notices) > 0 {
		t.Errorf("got %+v, %v\nwant %+v", got, notices, want)
	}
}

func TestExample(t *testing.T) {
	c, notices, err := Load("../../deploy/zoo.cfg", nil, nil)
	if err != nil || len(notices) > 0 || c.TickTime != 2*time.Second || c.ClientAddress != "127.0.0.1:2181" {
		t.Errorf("got %+v, %v, %v", c, notices, err)
	}
	text, err := os.ReadFile("../../deploy/zoo.cfg")
	if err != nil {
		t.Fatal(err)
	}
	uncommented := strings.NewReplacer("\n# ", "\n# ", "\n#", "\n").Replace(string(text))
	if c, notices := mustLoad(t, uncommented, "PADDOCK_MYID=1"); len(notices) > 0 || len(c.Members) != 3 || c.QuorumTLS == nil {
		t.Errorf("with every key on: %+v, %v", c, notices)
	}
}

func TestKeysAreDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range newLoader(true).names {
		spellings := []string{name, strings.Replace(name, "*", "N", 1), strings.Replace(name, quorumTLSPrefix, clientTLSPrefix, 1)}
		if !slices.ContainsFunc(spellings, func(s string) bool { return strings.Contains(string(page), "`"+s+"`") }) {
			t.Errorf("%s is not in docs/configuration.md", name)
		}
	}
}

func TestFileSizeIsBounded(t *testing.T) {
	full := minimalConfig + "#" + strings.Repeat("x", 1<<20-len(minimalConfig)-1)
	mustLoad(t, full)
	_, _, err := Load(writeFile(t, t.TempDir(), "zoo.cfg", full+"x"), nil, nil)
	if err == nil || !strings.Contains(err.Error(), "larger than") {
		t.Errorf("one byte more: %v", err)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add("tickTime=2\\\n000\nmemoryLimit: 1GiB\n\\u0041=b", "PADDOCK_SNAP_COUNT=5", "")
	f.Add("myid=1\nserver.1=[::1]:1:2;2181\nserver.2=b:1:2:observer", "JVMFLAGS=-Djute.maxbuffer=0x100", "")
	f.Add("myid=1", "", "server.1=a:1:2;2181\nserver.2=b:1:2:observer\nversion=100000000")
	f.Add("myid=1\nserver.1=a:1:2\nserver.2=b:1:2\ngroup.1=1:2\nweight.1=1", "JAVA_OPTS=-Dzookeeper.skipACL=yes", "")
	f.Add(keyRules+"=RULE:[1:$1](a.*)s/a/b/DEFAULT\n clientPort : 1\r\n", "SERVER_JVMFLAGS=-Djdk.tls.x=1", "")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text, variable, dynamic string) {
		checkEdit(t, text, variable)
		own := map[string]string{"dataDir": dir, "dynamicConfigFile": ""} // no other file is opened
		if dynamic != "" {
			own["dynamicConfigFile"] = writeFile(t, dir, "zoo.cfg.dynamic", dynamic)
		}
		c, _, err := Load(writeFile(t, dir, "zoo.cfg", minimalConfig+text), own, []string{variable})
		if err != nil {
			return
		}
		again, err := c.WithDefaults()
		again.Logger = nil
		if err != nil || !reflect.DeepEqual(again, c) {
			t.Fatalf("loaded %+v, which settles to %+v, %v", c, again, err)
		}
	})
}
