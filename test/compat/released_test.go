//go:build compat

package compat

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/testkit/processtest"
)

// TestReleasedNamesStillWork asks the first release what it offers, and requires the same of this build.
func TestReleasedNamesStillWork(t *testing.T) {
	released, current := processtest.BuildFirstRelease(t), processtest.Binary(t)
	t.Run("commands and flags", func(t *testing.T) {
		requireAll(t, commandLines(t, released), commandLines(t, current))
	})
	t.Run("configuration keys", func(t *testing.T) {
		old := settings(t, released)
		var assignments []string
		for key, value := range old {
			assignments = append(assignments, "--set", key+"="+value)
		}
		requireAll(t, settingLines(old), settingLines(settings(t, current, assignments...)))
	})
	t.Run("routes and metrics", func(t *testing.T) {
		oldURL, newURL := startWithAdminPort(t, released), startWithAdminPort(t, current)
		routes := []string{"/", "/status.json", "/livez", "/readyz", "/metrics", "/commands", "/debug/pprof/"}
		_, index := fetch(t, oldURL+"/commands")
		for _, link := range regexp.MustCompile(`href="([^"]+)"`).FindAllStringSubmatch(index, -1) {
			routes = append(routes, link[1])
		}
		requireAll(t, answers(t, oldURL, routes), answers(t, newURL, routes))
	})
}

func requireAll(t *testing.T, released, current []string) {
	const fewest = 50 // below this, the listing itself is broken
	if len(released) < fewest {
		t.Fatalf("the first release offers only %q", released)
	}
	for _, item := range released {
		if !slices.Contains(current, item) {
			t.Errorf("this build lacks: %s", item)
		}
	}
	t.Logf("compared %d", len(released))
}

func outputOf(t *testing.T, binary string, args ...string) string {
	out, err := exec.Command(binary, args...).Output()
	if err != nil {
		t.Fatalf("paddock %v: %v\n%s", args, err, out)
	}
	return string(out)
}

// commandLines lists every command below the given one, alone and with each of its flags.
func commandLines(t *testing.T, binary string, command ...string) []string {
	name := strings.Join(command, " ")
	lines := []string{name}
	help := outputOf(t, binary, append(slices.Clone(command), "--help")...)
	for _, flag := range regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)`).FindAllStringSubmatch(help, -1) {
		lines = append(lines, name+" "+flag[2])
		if flag[1] != "" {
			lines = append(lines, name+" "+flag[1]+" for "+flag[2])
		}
	}
	_, subcommands, _ := strings.Cut(help, " [command]\n")
	for _, sub := range regexp.MustCompile(`(?m)^  ([a-z-]+) +[A-Z]`).FindAllStringSubmatch(subcommands, -1) {
		lines = append(lines, commandLines(t, binary, append(slices.Clone(command), sub[1])...)...)
	}
	return lines
}

func settings(t *testing.T, binary string, flags ...string) map[string]string {
	var checked struct{ Settings map[string]string }
	out := outputOf(t, binary, append([]string{"config", "check", "--json"}, flags...)...)
	must(t, json.Unmarshal([]byte(out), &checked))
	return checked.Settings
}

func settingLines(settings map[string]string) (lines []string) {
	for key, value := range settings {
		lines = append(lines, key+"="+value)
	}
	return lines
}

func startWithAdminPort(t *testing.T, binary string) (url string) {
	address := processtest.FreeAddr(t)
	_, port, _ := net.SplitHostPort(address)
	s := processtest.New(t, 1, "admin.enableServer=true", "admin.serverPort="+port, "admin.pprof=true")
	s.Binary = binary
	s.Start()
	s.WaitServing()
	return "http://" + address
}

func fetch(t *testing.T, url string) (status int, body string) {
	response, err := http.Get(url)
	must(t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, string(content)
}

// answers lists each route's status, the fields of its JSON, and the metrics that it declares.
func answers(t *testing.T, url string, routes []string) (lines []string) {
	for _, route := range routes {
		status, body := fetch(t, url+route)
		lines = append(lines, fmt.Sprint(route, " with status ", status))
		lines = append(lines, regexp.MustCompile(`(?m)^# TYPE .*`).FindAllString(body, -1)...)
		var fields map[string]json.RawMessage
		if json.Unmarshal([]byte(body), &fields) != nil {
			continue
		}
		for field := range maps.Keys(fields) {
			lines = append(lines, route+" with the field "+field)
		}
	}
	return lines
}
