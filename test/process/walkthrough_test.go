package process

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/testkit/processtest"
	"github.com/paddock/paddock/internal/testkit/servertest"
)

// pageCommand is a command of the walk-through, and the lines that the page shows after it.
type pageCommand struct {
	text  string
	shown []string
}

func commandsOf(page string) (commands []pageCommand) {
	inBlock := false
	for _, line := range strings.Split(page, "\n") {
		last := len(commands) - 1
		switch {
		case line == "```":
			inBlock = !inBlock
		case !inBlock:
		case strings.HasPrefix(line, "$ "):
			commands = append(commands, pageCommand{text: line[2:]})
		case strings.HasPrefix(line, "> "):
			commands[last].text += "\n" + line[2:]
		default:
			commands[last].shown = append(commands[last].shown, line)
		}
	}
	return commands
}

func withFreePorts(t *testing.T, page string) string {
	free := func() string {
		_, port, _ := net.SplitHostPort(processtest.FreeAddr(t))
		return port
	}
	admin := []string{free(), free(), free()}
	pairs := []string{"8081", admin[0], "808$1", fmt.Sprintf("$(echo %s | cut -d, -f$1)", strings.Join(admin, ","))}
	for _, port := range strings.Fields("2181 2182 2183 2881 2882 2883 3881 3882 3883") {
		pairs = append(pairs, ":"+port, ":"+free())
	}
	return strings.NewReplacer(pairs...).Replace(page)
}

// shape leaves out of a line what differs from run to run.
func shape(line string) string {
	line = regexp.MustCompile(`0x[0-9a-f]+|[0-9]+`).ReplaceAllString(line, "N")
	return strings.Join(strings.Fields(line), " ")
}

// isShownBy reports whether output has each of the page's lines. The page leaves out remarks.
func (c pageCommand) isShownBy(output []string) bool {
	return !slices.ContainsFunc(c.shown, func(want string) bool {
		return !slices.ContainsFunc(output, func(got string) bool { return shape(got) == shape(want) })
	})
}

// startShell returns a function that types a command into one sh, and returns what it printed.
func startShell(t *testing.T) func(command string) []string {
	const prompt = "--- prompt ---"
	sh := exec.Command("sh")
	sh.Dir = t.TempDir()
	sh.Env = []string{"PATH=" + filepath.Dir(processtest.Binary(t)) + ":" + os.Getenv("PATH")}
	sh.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	keys, err := sh.StdinPipe()
	must(t, err)
	screen, printed, err := os.Pipe()
	must(t, err)
	sh.Stdout, sh.Stderr = printed, printed
	must(t, sh.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-sh.Process.Pid, syscall.SIGKILL)
		_ = sh.Wait()
		screen.Close()
		printed.Close()
	})
	lines := bufio.NewScanner(screen)
	return func(command string) (output []string) {
		must(t, screen.SetReadDeadline(time.Now().Add(time.Minute)))
		_, err := io.WriteString(keys, "{ "+command+"\n} </dev/null; echo; echo "+prompt+"\n")
		must(t, err)
		for lines.Scan() && lines.Text() != prompt {
			output = append(output, lines.Text())
		}
		if err := lines.Err(); err != nil {
			t.Fatalf("%s: %v, after %q", command, err, output)
		}
		return output
	}
}

func TestWalkThroughDoesWhatItsPageShows(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/walkthrough.md")
	must(t, err)
	commands := commandsOf(withFreePorts(t, string(page)))
	if len(commands) == 0 {
		t.Fatal("the page has no commands")
	}
	run := startShell(t)
	for _, command := range commands {
		if strings.HasPrefix(command.text, "paddock status") {
			servertest.Eventually(t, fmt.Sprintf("status prints %q", command.shown), func() bool {
				return command.isShownBy(run(command.text))
			})
			continue
		}
		output := run(command.text)
		complains := slices.ContainsFunc(output, func(line string) bool {
			return strings.HasPrefix(line, "paddock:") && !slices.Contains(command.shown, line)
		})
		if complains || !command.isShownBy(output) {
			t.Fatalf("$ %s\n%s\nThe page shows %q", command.text, strings.Join(output, "\n"), command.shown)
		}
	}
}
