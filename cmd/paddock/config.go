package main

import (
	"errors"
	"fmt"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/spf13/cobra"

	"github.com/paddock/paddock/cmd/paddock/internal/shell"
	"github.com/paddock/paddock/server"
)

func configCommand() *cobra.Command {
	var flags settings
	var asJSON bool
	check := &cobra.Command{
		Use:   "check [FILE]",
		Short: "Validate a configuration, and say what a start would do",
		Long: `Validate a configuration with its key stores, and print the settings that serve
would use, defaults included and secrets hidden. Compare the server.N lines with the
members in the data, and say what a start would do. Read any data of ZooKeeper's that
it would import. It opens no port and changes no file, so the server may be running.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				flags.file = args[0]
			}
			flags.jsonLog = flags.jsonLog || asJSON
			cfg, err := flags.loadForServers(cmd, 1, memlimit.FromCgroup) // logs the notices
			var plan []server.Notice
			if err == nil {
				plan, err = rehearseStart(cfg)
			}
			if asJSON {
				return printCheckJSON(cmd, cfg, plan, err)
			}
			for _, notice := range plan {
				cfg.Logger.Log(cmd.Context(), notice.Level, notice.Text)
			}
			if err != nil {
				return err
			}
			for _, s := range cfg.Settings() {
				if _, err := fmt.Fprintln(cmd.OutOrStdout(), shell.Escape(s.Key+"="+s.Value)); err != nil {
					return err
				}
			}
			return nil
		},
	}
	flags.register(check)
	check.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd := &cobra.Command{Use: "config", Short: "Check a configuration"}
	cmd.AddCommand(check)
	return cmd
}

func rehearseStart(cfg server.Config) ([]server.Notice, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	if err := cfg.RehearseImport(); err != nil {
		return nil, err
	}
	return cfg.PlanStart()
}

func printCheckJSON(cmd *cobra.Command, cfg server.Config, plan []server.Notice, invalid error) error {
	result := struct {
		Valid    bool              `json:"valid"`
		Error    string            `json:"error,omitempty"`
		Start    []server.Notice   `json:"start,omitempty"`
		Settings map[string]string `json:"settings,omitempty"`
	}{Valid: invalid == nil, Start: plan, Settings: map[string]string{}}
	if invalid != nil {
		result.Error = invalid.Error()
	} else {
		for _, s := range cfg.Settings() {
			result.Settings[s.Key] = s.Value
		}
	}
	return errors.Join(invalid, shell.WriteJSON(cmd.OutOrStdout(), result))
}
