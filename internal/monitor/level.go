package monitor

import (
	"bytes"
	"fmt"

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
}
