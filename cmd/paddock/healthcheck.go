package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/paddock/paddock/server"
)

const maxHealthAnswerBytes = 4 << 10

func healthcheckCommand() *cobra.Command {
	var flags settings
	var pid int
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "healthcheck",
		Short: "Exit 0 if the server on this machine is alive, with or without a quorum",
		Long: `Exit 0 if the server on this machine is alive, and 1 if not. It finds the ports as serve does,
and needs no quorum, since a restart would not bring one back. paddock status judges the ensemble.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if pid != 0 {
				if err := takeServeFlags(cmd, pid); err != nil {
					return err
				}
			}
			overrides, err := flags.overridesOf(cmd)
			if err != nil {
				return err
			}
			cfg, _, err := server.LoadConfig(flags.file, overrides, os.Environ())
			if err != nil {
				return err
			}
			ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
			defer cancel()
			return checkAlive(ctx, cfg)
		},
	}
	flags.register(cmd)
	cmd.Flags().IntVar(&pid, "pid", 0, "also take the flags of this `process`, if it runs paddock serve (Linux)")
	cmd.Flags().DurationVar(&timeout, "timeout", 10*time.Second, "longest wait for the answer")
	return cmd
}

// takeServeFlags is for a container, whose health check is not given the server's command line.
func takeServeFlags(cmd *cobra.Command, pid int) error {
	line, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	if err != nil {
		return err
	}
	args := strings.Split(string(line), "\x00")
	serve := slices.Index(args, "serve")
	if serve < 0 {
		return nil
	}
	cmd.Flags().ParseErrorsAllowlist.UnknownFlags = true
	return cmd.Flags().Parse(args[serve+1:])
}

// checkAlive makes the deepest check that needs no credentials. An optional admin port may be another program's.
func checkAlive(ctx context.Context, cfg server.Config) error {
	switch {
	case cfg.AdminAddress != "" && !cfg.AdminOptional && (cfg.AdminTLS == nil || cfg.AdminPortUnification):
		return askLivez(ctx, cfg.AdminAddress)
	case cfg.ClientAddress != "":
		return askSrvr(ctx, cfg.ClientAddress)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", cfg.SecureClientAddress)
	if err != nil {
		return err
	}
	return conn.Close()
}

func askLivez(ctx context.Context, address string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/livez", nil)
	if err != nil {
		return err
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request) // uses no proxy
	if err != nil {
		return fmt.Errorf("%s: %w", request.URL, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(io.LimitReader(response.Body, maxHealthAnswerBytes))
		return fmt.Errorf("%s answered %d: %.200q", request.URL, response.StatusCode, reason)
	}
	return nil
}

// askSrvr sends the one four-letter word that is always allowed.
func askSrvr(ctx context.Context, address string) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	context.AfterFunc(ctx, func() { conn.Close() })
	if _, err := io.WriteString(conn, "srvr"); err != nil {
		return err
	}
	answer, _ := io.ReadAll(io.LimitReader(conn, maxHealthAnswerBytes))
	if !strings.Contains(strings.ToLower(string(answer)), "zookeeper") {
		return errors.Join(fmt.Errorf("%s gave no answer to srvr", address), ctx.Err())
	}
	return nil
}
