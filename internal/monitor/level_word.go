package monitor

import (
	"bytes"
	"fmt"
	"net/url"

	"github.com/paddock/paddock/internal/ensemble/member"
)

// levelWord is Paddock's own. Like srvr it is always allowed, since `paddock status` needs it.
const levelWord = "levl"

func (m *Monitor) levl(b *bytes.Buffer) {
	fmt.Fprintf(b, "Version: %s\n", m.build.Version)
	fmt.Fprintf(b, "Level: %d\n", m.replica.View().Members.Level)
	fmt.Fprintf(b, "Known level: %d\n", member.NewestLevel)
	if id := m.replica.Ensemble(); id != 0 {
		fmt.Fprintf(b, "Ensemble: %016x\n", id)
	}
	if commands := m.adminURL.Load(); commands != nil {
		fmt.Fprintf(b, "Commands: %s\n", commands)
	}
}

// SetAdminAddress lets the word say on which port, and under which path, the commands are.
func (m *Monitor) SetAdminAddress(address string, needsTLS bool) {
	commands := url.URL{Scheme: "http", Host: fmt.Sprint(":", portOf(address)), Path: m.cfg.CommandURL}
	if needsTLS {
		commands.Scheme = "https"
	}
	m.adminURL.Store(&commands)
}
