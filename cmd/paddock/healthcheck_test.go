package main

import (
	"net"
	"os/exec"
	"runtime"
	"strconv"
	"testing"

	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
)

func portPart(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return port
}

func TestHealthcheckNeedsNoQuorumAndNoDefaultPort(t *testing.T) {
	lines := planMembers(t, 3)
	s := servertest.Start(t, server.Config{Members: lines, AdminAddress: "127.0.0.1:0"})
	ways := [][]string{
		{"healthcheck", "--client-port", portPart(s.Addr())},
		{"healthcheck", "--set", "admin.serverPort=" + portPart(s.AdminAddr())},
	}
	for _, args := range ways {
		invoke(t, nil, append(args, "--timeout", "1m")...).exits(0, "")
	}
	s.Close()
	for _, args := range ways {
		invoke(t, nil, args...).exits(1, "refused")
	}
	stuck := portPart(silentListener(t).Addr().String())
	invoke(t, nil, "healthcheck", "--timeout", "50ms", "--client-port", stuck).exits(1, "")
	invoke(t, nil, "healthcheck", "--timeout", "50ms", "--set", "admin.serverPort="+stuck).exits(1, "")
}

func TestHealthcheckTakesTheFlagsOfTheServersProcess(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it reads /proc")
	}
	s := servertest.Start(t, server.Config{})
	// Only the command line matters. It has a wrapper's words before serve, and a flag that only serve knows.
	process := exec.CommandContext(t.Context(), "sh", "-c", "echo; read line", "paddock", "serve",
		"--dev-ensemble", "3", "--client-port", portPart(s.Addr()))
	o := operator{t}
	_, err := process.StdinPipe()
	o.check(err)
	started, err := process.StdoutPipe()
	o.check(err)
	o.check(process.Start())
	t.Cleanup(func() { _ = process.Wait() }) // it has been killed
	_, err = started.Read(make([]byte, 1))
	o.check(err)

	check := []string{"healthcheck", "--pid", strconv.Itoa(process.Process.Pid), "--timeout", "1m"}
	invoke(t, nil, check...).exits(0, "")
	address := s.Addr()
	s.Close()
	invoke(t, nil, check...).exits(1, address)
}
