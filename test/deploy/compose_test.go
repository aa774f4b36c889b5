//go:build kubernetes && linux

package deploy

import (
	"encoding/json"
	"regexp"
	"strconv"
	"syscall"
	"testing"
)

// imageCommand returns the list that follows an instruction of the Dockerfile.
func imageCommand(t *testing.T, instruction string) (words []string) {
	line := regexp.MustCompile(`(?m)^` + instruction + ` .*?(\[.*\])$`)
	found := line.FindStringSubmatch(read(t, root+"deploy/Dockerfile"))
	must(t, json.Unmarshal([]byte(found[1]), &words))
	return words
}

func TestComposeFileAndHealthCheck(t *testing.T) {
	if !isolate(t) {
		return
	}
	var project struct {
		Services map[string]struct {
			Environment map[string]string
			Volumes     []struct{ Source, Target string }
		}
	}
	text := output(t, "docker-compose", "-f", "deploy/compose.yaml", "config", "--format", "json")
	must(t, json.Unmarshal([]byte(text), &project))
	m := newMachine(t)
	containers, names := map[string]container{}, map[string][]string{}
	for name, service := range project.Services {
		var env []string
		for key, value := range service.Environment {
			env = append(env, key+"="+value)
		}
		volume := service.Volumes[0]
		containers[name] = m.newSandbox(name).newContainer(map[string]string{volume.Target: m.volume(volume.Source)}, env)
		names[containers[name].address] = []string{name}
	}
	m.publish(names)

	serve := append(imageCommand(t, "ENTRYPOINT"), imageCommand(t, "CMD")...)
	check := imageCommand(t, "HEALTHCHECK")
	passes := func(c container, p process) bool {
		check[len(check)-1] = strconv.Itoa(p.Process.Pid) // it is 1 in a real container
		return c.command(check...).Run() == nil
	}
	first := containers["paddock-1"]
	alone := first.run(serve...)
	eventually(t, "a server without a quorum passes", func() bool { return passes(first, alone) })
	containers["paddock-2"].run(serve...)
	containers["paddock-3"].run(serve...)
	awaitHealthy(func() container { return first }, 3)
	startBystander(t, "paddock-1:2181,paddock-2:2181,paddock-3:2181").finish()
	must(t, alone.Process.Signal(syscall.SIGSTOP))
	if passes(first, alone) {
		t.Error("a frozen server passes")
	}

	other := m.newSandbox("other").newContainer(map[string]string{"/var/lib/paddock": m.volume("other")}, nil)
	moved := other.run(append(serve, "--client-port", "3000")...)
	eventually(t, "a server on another port passes", func() bool { return passes(other, moved) })
}
