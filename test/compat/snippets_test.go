//go:build compat

package compat

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/testkit/apachetest"
	"github.com/paddock/paddock/internal/testkit/processtest"
)

func TestJavaSnippets(t *testing.T) {
	classPath := apachetest.ClassPath
	for _, jar := range []string{"curator-client", "curator-framework", "curator-recipes", "guava"} {
		classPath += ":/usr/share/java/" + jar + ".jar"
	}
	runSnippets(t, "java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error",
		"-cp", classPath, withSnippets(t, "Snippets.java", "java"))
}

func TestPythonSnippets(t *testing.T) {
	runSnippets(t, "/usr/bin/python3", withSnippets(t, "snippets.py", "python"))
}

// withSnippets returns a copy of a program that has the page's snippets in place of its marker.
func withSnippets(t *testing.T, program, language string) (path string) {
	page, err := os.ReadFile("../../docs/java-and-python.md")
	must(t, err)
	var snippets strings.Builder
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllSubmatch(page, -1) {
		snippets.Write(block[1])
	}
	source, err := os.ReadFile(filepath.Join("testdata", program))
	must(t, err)
	source = regexp.MustCompile("(?m)^.* THE SNIPPETS$").ReplaceAllLiteral(source, []byte(snippets.String()))
	path = filepath.Join(t.TempDir(), program)
	must(t, os.WriteFile(path, source, 0o600))
	return path
}

func runSnippets(t *testing.T, command ...string) {
	e := processtest.StartEnsemble(t, 3, "peerTimeout=10000") // so that the leader outlasts the pause
	leader, addresses := leaderFirst(e)
	followers := slices.DeleteFunc(slices.Clone(e.Servers), func(s *processtest.Server) bool { return s == leader })
	p := launch(t, append(command, addresses[:2]...)...)
	do := func(favour string, action func(*processtest.Server), servers ...*processtest.Server) {
		p.expect(favour)
		for _, s := range servers {
			action(s)
		}
		p.say("")
	}
	do("pause the followers", (*processtest.Server).Pause, followers...)
	do("resume the followers", (*processtest.Server).Resume, followers...)
	do("kill the leader", (*processtest.Server).Kill, leader)
	p.expect("passed")
}
