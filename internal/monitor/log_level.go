package monitor

import (
	"log/slog"
	"net/http"

	"github.com/paddock/paddock/internal/logging"
)

func (m *Monitor) logLevel(c *call) {
	log := m.cfg.Log
	c.succeed(document{
		field("server", m.serverID()),
		field("level", logging.LevelName(log.Level())),
		field("lostLines", log.Lost()),
	})
}

func (m *Monitor) setLogLevel(c *call) {
	level, err := logging.ParseLevel(c.r.URL.Query().Get("level"))
	if err != nil {
		c.fail(http.StatusBadRequest, "level: "+err.Error())
		return
	}
	m.cfg.Log.ChangeLevel(level, slog.String("client", c.r.RemoteAddr))
	m.logLevel(c)
}
