package main

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/paddock/paddock/cmd/paddock/internal/shell"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
)

// transcript is output that a test may read while a command writes it.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *transcript) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *transcript) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// invocation is a command line that runs in this process.
type invocation struct {
	t        *testing.T
	args     []string
	out, err transcript
	code     chan int
	cancel   context.CancelFunc
}

func invoke(t *testing.T, in io.Reader, args ...string) *invocation {
	ctx, cancel := context.WithCancel(servertest.Context(t))
	i := &invocation{t: t, args: args, code: make(chan int, 1), cancel: cancel}
	root := rootCommand()
	root.SetArgs(args)
	root.SetIn(in)
	root.SetOut(&i.out)
	root.SetErr(&i.err)
	go func() { i.code <- reportFailure(&i.err, execute(ctx, root)) }()
	return i
}

// exits waits for the end, and returns the standard output.
func (i *invocation) exits(code int, onStderr string) string {
	i.t.Helper()
	if got := <-i.code; got != code || !strings.Contains(i.err.String(), onStderr) {
		i.t.Fatalf("%q exited %d, want %d with %q\nstdout: %.2000s\nstderr: %s", i.args, got, code, onStderr, &i.out, &i.err)
	}
	return i.out.String()
}

func (i *invocation) says(text string) {
	i.t.Helper()
	servertest.Eventually(i.t, text, func() bool { return strings.Contains(i.out.String()+i.err.String(), text) })
}

// terminalUser runs commands against the servers at an address.
type terminalUser struct {
	t       *testing.T
	address string
}

// start splits line at spaces, and appends the further arguments as they are.
func (o terminalUser) start(in io.Reader, line string, more ...string) *invocation {
	command, flags, _ := strings.Cut(line, " -")
	args := append(strings.Fields(command), "--server", o.address, "--timeout", servertest.Patience.String())
	if flags != "" {
		args = append(args, strings.Fields("-"+flags)...)
	}
	return invoke(o.t, in, append(args, more...)...)
}

func (o terminalUser) run(line string, more ...string) *invocation {
	return o.start(strings.NewReader(""), line, more...)
}

func (o terminalUser) prints(line, want string) {
	o.t.Helper()
	if got := o.run(line).exits(0, ""); got != want {
		o.t.Fatalf("%s printed %q, want %q", line, got, want)
	}
}

func decodeOutput[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return value
}

// silentListener accepts connections, in the kernel, and never answers.
func silentListener(t *testing.T) net.Listener {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	return l
}

func TestUsageErrors(t *testing.T) {
	o := terminalUser{t, silentListener(t).Addr().String()}
	for line, want := range map[string]string{
		"get": "accepts 1 arg", "get /a --nope": "unknown flag", "get a": "is not a path", "get /a/": "is not a path",
		"get /a --timeout 0": "positive", "get /a --auth alice": "user:password", "get /a --server a:b": "host:port",
		"get /a --tls-ca /no/such/file": "--tls-ca", "set /a": "no data", "create /a --container -e": "container",
		"create /a --acl world:anyone:x": "permission 'x'", "lock /a true": "then --", "lock /a --try --wait 1s -- true": "none of the others",
		"member add 4=nowhere": "server.4=host", "member remove four": "four",
	} {
		if out := o.run(line).exits(shell.ExitUsage, want); out != "" {
			t.Errorf("%s printed %q", line, out)
		}
	}
	invoke(t, nil, "lss").exits(shell.ExitUsage, "Did you mean")
	invoke(t, nil, "member", "ad").exits(shell.ExitUsage, "unknown command")
}

func TestNoServer(t *testing.T) {
	l := silentListener(t)
	o := terminalUser{t, l.Addr().String()}
	o.run("ls / --timeout 50ms").exits(shell.ExitUnreachable, "no answer in 50ms")
	l.Close()
	o.run("ls /").exits(shell.ExitUnreachable, "no server is listening at "+o.address)
}

func TestEnvironmentNamesServerAndUser(t *testing.T) {
	t.Setenv("PADDOCK_SERVER", servertest.Start(t, server.Config{}).Addr())
	t.Setenv("PADDOCK_AUTH", "alice:hunter2")
	invoke(t, nil, "create", "/mine", "x", "--acl", "auth::r").exits(0, "")
	invoke(t, nil, "get", "/mine").exits(0, "")
	invoke(t, nil, "get", "/mine", "--auth", "").exits(shell.ExitDenied, "permission denied")
	if help := invoke(t, nil, "get", "--help").exits(0, ""); strings.Contains(help, "hunter2") {
		t.Error("the help shows the password")
	}
}

func TestConfigCheck(t *testing.T) {
	dir := t.TempDir()
	file, data := filepath.Join(dir, "zoo.cfg"), filepath.Join(dir, "data")
	if err := os.WriteFile(file, []byte("dataDir="+data+"\nclientPort=1\ntickTme=5\nDigestAuthenticationProvider.superDigest="+testSuperDigest()), 0o600); err != nil {
		t.Fatal(err)
	}
	out := invoke(t, nil, "config", "check", file).exits(0, "tickTme")
	if !strings.Contains(out, "clientPort=1\n") || strings.Contains(out, testSuperDigest()) {
		t.Errorf("printed %s", out)
	}
	if _, err := os.Stat(data); err == nil {
		t.Error("the check made the data folder")
	}
	type result struct {
		Valid    bool
		Error    string
		Start    []struct{ Level, Text string }
		Settings map[string]string
	}
	if r := decodeOutput[result](t, invoke(t, nil, "config", "check", "-c", file, "--json").exits(0, "")); !r.Valid || len(r.Start) != 1 || r.Settings["dataDir"] != data {
		t.Errorf("got %+v", r)
	}
	out = invoke(t, nil, "config", "check", file, "--json", "--set", "java.security.auth.login.config="+data).exits(1, data)
	if r := decodeOutput[result](t, out); r.Valid || r.Error == "" {
		t.Errorf("a missing JAAS file gave %+v", r)
	}
}

func TestMistakesInFlagsExitAlike(t *testing.T) {
	t.Chdir(t.TempDir())
	for line, named := range map[string]string{
		"backup": "--to", "backup --to f --auth a:b --admin 99999": "--admin", "export": "--to", "restore": "--from",
		"recover": "--accept-data-loss", "inspect . --data": "--data", "loadgen --reads 2": "--reads", "loadgen --mix x": "--mix",
		"config check --set x": "--set", "config check --log-level x": "--log-level",
	} {
		invoke(t, nil, strings.Fields(line)...).exits(shell.ExitUsage, named)
	}
}
