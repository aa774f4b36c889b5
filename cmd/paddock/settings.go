package main

import (
	"cmp"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/paddock/paddock/cmd/paddock/internal/shell"
	"github.com/paddock/paddock/internal/logging"
	"github.com/paddock/paddock/server"
)

// settings are the flags of every command that reads a server's configuration.
type settings struct {
	file      string
	overrides []string
	level     string
	jsonLog   bool
}

// keyFlags are flags that stand for zoo.cfg keys.
var keyFlags = [...]struct{ flag, key, usage string }{
	{"data-dir", "dataDir", "folder for snapshots"},
	{"data-log-dir", "dataLogDir", "folder for the transaction log"},
	{"client-port", "clientPort", "port for clients"},
	{"client-address", "clientPortAddress", "address for clients"},
}

func (s *settings) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	const configUsage = "zoo.cfg `file`, or PADDOCK_CONFIG; with none, 127.0.0.1:2181 and ./paddock-data"
	flags.StringVarP(&s.file, "config", "c", os.Getenv("PADDOCK_CONFIG"), configUsage)
	flags.StringArrayVar(&s.overrides, "set", nil, "override a zoo.cfg `key=value`; may be repeated")
	for _, f := range keyFlags {
		flags.String(f.flag, "", f.usage+" ("+f.key+")")
	}
	flags.StringVar(&s.level, "log-level", "info", "debug, info, warn or error (logLevel)")
	flags.BoolVar(&s.jsonLog, "log-json", false, "log as JSON")
}

// load reads the configuration, and logs what it has to say about it.
func (s *settings) load(cmd *cobra.Command) (server.Config, error) {
	cfg, notices, err := s.read(cmd)
	options := &slog.HandlerOptions{Level: s.levelOf(cfg)}
	logger := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), options))
	if s.jsonLog {
		logger = slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), options))
	}
	for _, notice := range notices {
		logger.Log(cmd.Context(), notice.Level, notice.Text)
	}
	cfg.Logger = logger
	return cfg, err
}

func (s *settings) read(cmd *cobra.Command) (server.Config, []server.Notice, error) {
	overrides, err := s.overridesOf(cmd)
	if err != nil {
		return server.Config{}, nil, err
	}
	return server.LoadConfig(s.file, overrides, os.Environ())
}

// levelOf falls back on the flag, since a configuration that is refused has no level.
func (s *settings) levelOf(cfg server.Config) slog.Level {
	level, _ := logging.ParseLevel(cmp.Or(cfg.LogLevel, s.level)) // a bad one is reported as a failure
	return level
}

// overridesOf returns the keys that the command line sets.
func (s *settings) overridesOf(cmd *cobra.Command) (map[string]string, error) {
	overrides := map[string]string{}
	for _, pair := range s.overrides {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, shell.Usagef("--set: %q is not key=value", pair)
		}
		overrides[key] = value
	}
	for _, f := range keyFlags {
		if flag := cmd.Flags().Lookup(f.flag); flag.Changed {
			overrides[f.key] = flag.Value.String()
		}
	}
	if _, err := logging.ParseLevel(s.level); err != nil {
		return nil, shell.Usagef("--log-level: %w", err)
	}
	if cmd.Flags().Changed("log-level") {
		overrides["logLevel"] = s.level
	}
	return overrides, nil
}
