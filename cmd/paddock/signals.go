package main

import (
	"errors"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/paddock/paddock/server"
)

var errAuditLogBroken = errors.New("stopped: nothing reads the log, and audit.enable demands a record of each write")

// catchSignals keeps SIGHUP and SIGPIPE from ending the process, which a supervisor would take for a clean exit.
func catchSignals() (hangups <-chan os.Signal, stop func()) {
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, syscall.SIGHUP)
	signal.Ignore(syscall.SIGPIPE) // never restored: the process writes its failure after stop
	return caught, func() { signal.Stop(caught) }
}

// logPipe notices when the log has lost its reader.
type logPipe struct {
	io.Writer
	broken chan struct{}
	once   sync.Once
}

func (p *logPipe) Write(line []byte) (int, error) {
	n, err := p.Writer.Write(line)
	if errors.Is(err, syscall.EPIPE) {
		p.once.Do(func() { close(p.broken) })
	}
	return n, err
}

// reload takes the log level from the configuration as it is now, and reads the TLS files.
func (s *settings) reload(cmd *cobra.Command, servers server.Ensemble, logger *slog.Logger) {
	cfg, _, err := s.read(cmd)
	for _, running := range servers {
		if err == nil {
			running.SetLogLevel(s.levelOf(cfg))
		}
		running.ReloadCertificates()
	}
	if err != nil {
		// A log that blocks must not keep the next signal waiting.
		go logger.Error("the configuration cannot be reloaded, so the log level stays as it is", "reason", err)
	}
}
