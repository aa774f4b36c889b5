package process

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/keystoretest"
	"github.com/paddock/paddock/internal/testkit/processtest"
	"github.com/paddock/paddock/internal/testkit/servertest"
)

// Every password in these tests holds this word.
const secretWord = "sesame"

// withAdmin prepares a server with an admin port and a super user, that logs all it can under the laxest umask.
func withAdmin(t *testing.T, lines ...string) (s *processtest.Server, admin string) {
	admin = processtest.FreeAddr(t)
	host, port, _ := net.SplitHostPort(admin)
	s = processtest.New(t, 1, append(lines, "admin.enableServer=true", "admin.serverAddress="+host, "admin.serverPort="+port,
		"DigestAuthenticationProvider.superDigest="+client.DigestACL(0, "root", secretWord).ID)...)
	s.Wrap = []string{"sh", "-c", `umask 0 && exec "$@" --log-level debug`, "sh"}
	return s, admin
}

func runPaddock(t *testing.T, args ...string) (string, error) {
	cmd := exec.CommandContext(servertest.Context(t), "sh", append([]string{"-c", `umask 0 && exec "$@"`, "sh", processtest.Binary(t)}, args...)...)
	cmd.Env = append(os.Environ(), "PADDOCK_AUTH=root:"+secretWord)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestNoSecretIsShown(t *testing.T) {
	ctx := servertest.Context(t)
	ca := keystoretest.NewCA(t)
	jaas := filepath.Join(t.TempDir(), "jaas.conf")
	must(t, os.WriteFile(jaas, []byte(`Server { DigestLoginModule required user_ann="sesame"; };`), 0o600))
	host, port, _ := net.SplitHostPort(processtest.FreeAddr(t))
	s, admin := withAdmin(t, "audit.enable=true", "java.security.auth.login.config="+jaas, "secureClientPortAddress="+host, "secureClientPort="+port,
		"ssl.keyStore.location="+ca.Issue(t, "server").KeyStore, "ssl.keyStore.password=sesame",
		"ssl.trustStore.location="+ca.TrustStore, "ssl.trustStore.password=sesame", "password=sesame")
	s.Start()
	s.WaitServing()

	owner := client.DigestACL(client.PermAll, "ann", secretWord)
	c := servertest.Connect(t, s.Addr, client.WithDigest("ann", secretWord), client.WithSASL("ann", secretWord),
		client.WithAuth("digest", []byte("no-colon-sesame")))
	_, err := c.Create(ctx, "/a", []byte("data-sesame"), client.Ephemeral())
	must(t, err)
	_, err = c.SetACL(ctx, "/a", []client.ACL{client.CreatorACL(client.PermAll)}, -1)
	must(t, err)
	_, err = c.Watch(ctx, "/a")
	must(t, err)

	shown := map[string]string{}
	for name, wrong := range map[string]client.Option{
		"a wrong password": client.WithSASL("ann", "wrong-sesame"),
		"a wrong scheme":   client.WithAuth("digets", []byte("ann:sesame")),
		"a swapped scheme": client.WithAuth("ann:sesame", []byte("digest")),
	} {
		_, err := client.Connect(ctx, s.Addr, wrong)
		wantError(t, err, client.ErrAuthFailed)
		shown[name] = err.Error()
	}
	for word := range strings.FieldsSeq("conf cons dirs dump envi gtmk hash isro mntr ruok srvr stat wchc wchp wchs crst srst") {
		shown[word] = s.Word(word)
	}
	fetch := func(path string) string {
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+admin+path, nil)
		request.Header.Set("Authorization", "digest root:wrong-sesame")
		response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
		must(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		must(t, err)
		return string(body)
	}
	for _, path := range append(regexp.MustCompile(`/commands/\w+`).FindAllString(fetch("/commands"), -1), "/", "/status.json", "/metrics", "/readyz") {
		shown[path] = fetch(path)
	}
	for _, line := range []string{"config check " + s.Config, "config check --json " + s.Config, "get --help", "backup --help", "get /a --sasl --server " + s.Addr} {
		shown[line], _ = runPaddock(t, strings.Fields(line)...)
	}
	s.Terminate()
	shown["the log"] = s.Log()

	notAStore := filepath.Join(t.TempDir(), "store.p12")
	must(t, os.WriteFile(notAStore, []byte(secretWord), 0o600))
	for _, mistake := range []func(){
		func() {
			must(t, os.WriteFile(jaas, []byte(`Server { DigestLoginModule required user_ann="sesame; };`), 0o600))
		},
		func() { s.Configure("java.security.auth.login.config=", "ssl.keyStore.location="+notAStore) },
		func() { s.Configure("DigestAuthenticationProvider.superDigest=sesame") },
		func() { s.Configure("ssl.keyStore.pasword=sesame") },
	} {
		mistake()
		out, err := runPaddock(t, "config", "check", s.Config)
		shown[fmt.Sprint("mistake ", len(shown))] = out
		if err == nil {
			t.Errorf("a mistake was accepted: %s", out)
		}
	}

	password := c.Detach().Password
	for where, text := range shown {
		if text == "" {
			t.Errorf("%s showed nothing", where)
		}
		for _, secret := range []string{
			secretWord, owner.ID[len("ann:"):], client.DigestACL(0, "root", secretWord).ID[len("root:"):],
			hex.EncodeToString(password[:]), base64.StdEncoding.EncodeToString(password[:]), fmt.Sprint(password),
		} {
			for line := range strings.Lines(text) {
				if strings.Contains(line, secret) {
					t.Errorf("%s shows %q: %s", where, secret, line)
				}
			}
		}
	}
}

func TestAllThatIsWrittenIsPrivate(t *testing.T) {
	top := t.TempDir()
	in := func(name string) string { return filepath.Join(top, name) }
	s, admin := withAdmin(t, "dataDir="+in("server/data"), "dataLogDir="+in("server/log"))
	s.Start()
	s.WaitServing()
	run := func(args ...string) {
		if out, err := runPaddock(t, args...); err != nil {
			t.Fatalf("%v: %v\n%s", args, err, out)
		}
	}
	run("backup", "--admin", admin, "--to", in("backup"))
	s.Terminate()
	run("restore", "--from", in("backup"), "--data-dir", in("restored"))
	run("export", "--config", s.Config, "--to", in("exported"))
	s.Configure("dataDir="+in("exported"), "dataLogDir="+in("exported")) // which the server imports
	s.Start()
	s.WaitServing()
	s.Terminate()

	count := 0
	must(t, filepath.Walk(top, func(path string, info fs.FileInfo, err error) error {
		count++
		if err == nil && path != top && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		return err
	}))
	if count < 12 {
		t.Errorf("only %d files and folders were written", count)
	}
}
