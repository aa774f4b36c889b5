package deploy

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/server"
)

const root = "../../"

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	must(t, err)
	return string(text)
}

// output runs a command in the repository's root.
func output(t *testing.T, command string, args ...string) string {
	t.Helper()
	var complaints strings.Builder
	cmd := exec.Command(command, args...)
	cmd.Dir = root
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &complaints)
	}
	return string(out)
}

func TestManifestIsNoOlderThanTheChart(t *testing.T) {
	var names []string
	must(t, filepath.WalkDir(root+"deploy/chart", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	sum := sha256.New()
	for _, name := range slices.Sorted(slices.Values(names)) {
		sum.Write([]byte(read(t, name)))
	}
	if !strings.Contains(read(t, root+"deploy/kubernetes.yaml"), fmt.Sprintf("(sum %.8x)", sum.Sum(nil))) {
		t.Error("deploy/chart has changed: run make manifest")
	}
}

func TestManifestConfigLoadsAndShowsCuratorNoClientAddress(t *testing.T) {
	block := regexp.MustCompile(`zoo\.cfg: \|\n((    .*\n)+)`).FindStringSubmatch(read(t, root+"deploy/kubernetes.yaml"))
	file := filepath.Join(t.TempDir(), "zoo.cfg")
	must(t, os.WriteFile(file, []byte(block[1]), 0o600))
	cfg, notices, err := server.LoadConfig(file, nil, []string{"PADDOCK_MYID=2"})
	must(t, err)
	if len(notices) > 0 || len(cfg.Members) != 3 || strings.Contains(strings.Join(cfg.Members, " "), ";") {
		t.Errorf("the members are %q, with the notices %v", cfg.Members, notices)
	}
}

func TestNoticesCoverEveryLinkedModule(t *testing.T) {
	t.Setenv("CGO_ENABLED", "0")
	notices := output(t, "deploy/notices.sh")
	const format = "{{with .Module}}{{if not .Main}}\n{{.Path}} {{.Version}}: {{end}}{{end}}"
	wanted := strings.Split(output(t, "go", "list", "-pgo=off", "-deps", "-f", format, "./cmd/paddock"), "\n")
	wanted = append(wanted, "The Go Authors", ": NOTICE\n", ": s2/LICENSE\n", "SIL OPEN FONT LICENSE", "FreeType Project")
	for _, text := range wanted {
		if !strings.Contains(notices, text) {
			t.Errorf("the notices lack %q", text)
		}
	}
}
