//go:build kubernetes && linux

package deploy

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/testkit/processtest"
)

const (
	// These tell the inner run of a test what the outer one has built.
	builtBinary    = "DEPLOY_TEST_BINARY"
	releasedBinary = "DEPLOY_TEST_RELEASED_BINARY"

	bridgeAddress = "10.88.0.1"
	imageUser     = 65532
	hostsBytes    = 4096
	patience      = 3 * time.Minute
)

// isolate runs the test again in new network, mount and process namespaces, and reports whether
// this is that inner run. It can reach nothing outside, and all that it starts or mounts ends with it.
func isolate(t *testing.T) (inside bool) {
	if os.Getpid() == 1 && os.Getenv(builtBinary) != "" {
		return true
	}
	if os.Geteuid() != 0 {
		t.Fatal("making namespaces needs root")
	}
	t.Setenv("CGO_ENABLED", "0") // the image has no C library
	t.Setenv(builtBinary, processtest.Binary(t))
	runtime.LockOSThread()
	inner := exec.Command(os.Args[0], "-test.v", "-test.timeout=15m", "-test.run=^"+t.Name()+"$")
	inner.Stdout, inner.Stderr = os.Stdout, os.Stderr
	inner.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:   syscall.CLONE_NEWPID,
		Unshareflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS,
		Pdeathsig:    syscall.SIGKILL,
	}
	must(t, inner.Run())
	return false
}

// machine runs processes as a container runtime would: each as the image's user, in a
// root that has only the image's files, at an address of its own.
type machine struct {
	t         *testing.T
	hosts     string                 // everyone's /etc/hosts, in place of DNS
	binary    atomic.Pointer[string] // the image's
	sandboxes atomic.Int32
}

func newMachine(t *testing.T) *machine {
	must(t, syscall.Mount("tmpfs", "/run", "tmpfs", 0, "size=4g"), syscall.Mount("proc", "/proc", "proc", 0, ""))
	t.Setenv("HOME", "/run/home")
	t.Setenv("TMPDIR", "/run")
	m := &machine{t: t, hosts: "/run/hosts"}
	m.binary.Store(new(os.Getenv(builtBinary)))
	m.ip("link set lo up\nlink add hub up address 02:00:00:00:00:01 type bridge")
	m.ip("address add " + bridgeAddress + "/16 dev hub")
	m.publish(nil)
	m.bind(m.hosts, "/etc/hosts")
	return m
}

// check may be called from any goroutine.
func (m *machine) check(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Error(err)
	}
}

func (m *machine) ip(commands string, flags ...string) {
	cmd := exec.Command("ip", append(flags, "-batch", "-")...)
	cmd.Stdin = strings.NewReader(commands + "\n")
	if out, err := cmd.CombinedOutput(); err != nil {
		m.t.Errorf("%s: %v\n%s", commands, err, out)
	}
}

// publish sets the names of each address. One write of a fixed size leaves no moment without them.
func (m *machine) publish(names map[string][]string) {
	text := "127.0.0.1 localhost\n"
	for _, address := range slices.Sorted(maps.Keys(names)) {
		text += address + " " + strings.Join(names[address], " ") + "\n"
	}
	file, err := os.OpenFile(m.hosts, os.O_CREATE|os.O_WRONLY, 0o644)
	m.check(err)
	_, err = fmt.Fprintf(file, "%-*s", hostsBytes, text)
	m.check(err)
	m.check(file.Close())
}

func (m *machine) bind(from, to string) {
	m.check(os.MkdirAll(filepath.Dir(to), 0o755))
	if _, err := os.Stat(to); err != nil {
		if info, err := os.Stat(from); err == nil && info.IsDir() {
			m.check(os.Mkdir(to, 0o755))
		} else {
			m.check(os.WriteFile(to, nil, 0o644))
		}
	}
	m.check(syscall.Mount(from, to, "", syscall.MS_BIND, ""))
}

// volume returns a folder that the image's user may write to.
func (m *machine) volume(name string) string {
	dir := "/run/volumes/" + name
	m.check(os.MkdirAll(dir, 0o755))
	m.check(os.Chown(dir, imageUser, imageUser))
	return dir
}

// sandbox is a network namespace, and the log of what has run in it.
type sandbox struct {
	*machine
	name, address, log string
}

func (m *machine) newSandbox(title string) *sandbox {
	n := m.sandboxes.Add(1) + 1
	s := &sandbox{m, fmt.Sprint("box", n), fmt.Sprint("10.88.0.", n), fmt.Sprintf("/run/%s-%d.log", title, n)}
	m.ip(fmt.Sprintf("netns add %s\nlink add %[1]s up master hub type veth peer name eth0 netns %[1]s", s.name))
	m.ip("link set lo up\nlink set eth0 up\naddress add "+s.address+"/16 dev eth0", "-netns", s.name)
	m.showOnFailure(s.log)
	return s
}

func (m *machine) showOnFailure(log string) {
	m.t.Cleanup(func() {
		if text, _ := os.ReadFile(log); m.t.Failed() {
			m.t.Logf("%s ends:\n%s", log, text[max(0, len(text)-2000):])
		}
	})
}

func (s *sandbox) unplug() { s.ip("link delete " + s.name) }

func (s *sandbox) logged(text string) bool {
	log, _ := os.ReadFile(s.log)
	return strings.Contains(string(log), text)
}

// container is the image's files, with mounts and variables, in a sandbox.
type container struct {
	*sandbox
	root string
	env  []string
}

// newContainer mounts each folder of mounts at its key.
func (s *sandbox) newContainer(mounts map[string]string, env []string) container {
	dir, err := os.MkdirTemp("/run", s.name)
	s.check(err)
	s.check(os.Chmod(dir, 0o755))
	s.bind(*s.binary.Load(), dir+"/usr/bin/paddock")
	s.bind(root+"deploy/container.cfg", dir+"/etc/paddock/zoo.cfg")
	s.bind(s.hosts, dir+"/etc/hosts")
	s.bind("/proc", dir+"/proc")
	for path, folder := range mounts {
		s.bind(folder, dir+path)
	}
	return container{s, dir, append([]string{"PADDOCK_CONFIG=/etc/paddock/zoo.cfg"}, env...)}
}

func (c container) command(args ...string) *exec.Cmd {
	enter := fmt.Sprintf("--net=/run/netns/%s --root=%s --wd=%[2]s --setuid=%d --setgid=%[3]d", c.name, c.root, imageUser)
	cmd := exec.Command("nsenter", append(strings.Fields(enter), args...)...)
	cmd.Env = c.env
	return cmd
}

// process is a command that has been started.
type process struct {
	*exec.Cmd
	exited chan struct{}
}

func (m *machine) start(cmd *exec.Cmd, logName string) process {
	log, err := os.OpenFile(logName, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	m.check(err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	m.check(cmd.Start())
	p := process{cmd, make(chan struct{})}
	go func() {
		_ = cmd.Wait() // ProcessState has the outcome
		close(p.exited)
	}()
	return p
}

func (c container) run(args ...string) process { return c.start(c.command(args...), c.log) }

func (p process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(250 * time.Millisecond) {
		if time.Now().After(deadline) || t.Failed() {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
