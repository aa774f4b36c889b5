package main

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/paddock/paddock/cmd/paddock/internal/shell"
	"github.com/paddock/paddock/loadgen"
)

func loadgenCommand() *cobra.Command {
	data := loadgen.DefaultData()
	load := loadgen.DefaultLoad()
	var reads float64
	var mix string
	var asJSON, quiet bool
	command := &cobra.Command{
		Use:   "loadgen",
		Short: "Put a checked load on Paddock or Apache ZooKeeper, and report throughput and latency",
		Example: `  paddock loadgen
  paddock loadgen --reads 0 --protocol zookeeper
  paddock loadgen --mix get=8,create=1,delete=1 --rate 50000 --json`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if !(reads >= 0 && reads <= 1) {
				return shell.Usagef("--reads is %v, and must be a share from 0 to 1", reads)
			}
			load.Mix = loadgen.Reads(reads)
			if command.Flags().Changed("mix") {
				load.Mix, err = loadgen.ParseMix(mix)
				if err != nil {
					return shell.Usagef("--mix: %w", err)
				}
			}
			if !quiet {
				load.OnProgress = func(p loadgen.Progress) { command.PrintErrln(p) }
			}
			result, err := loadgen.Run(command.Context(), data, load)
			if result == nil {
				return err
			}
			if asJSON {
				return errors.Join(err, json.NewEncoder(command.OutOrStdout()).Encode(result))
			}
			_, printErr := fmt.Fprint(command.OutOrStdout(), "\n", result)
			return errors.Join(err, printErr)
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	// PADDOCK_SERVER often names a production ensemble, which a bare "paddock loadgen" must not saturate.
	flags.StringVarP(&data.Server, "server", "s", data.Server, "servers, as host:port,host:port/chroot")
	flags.DurationVar(&load.Duration, "duration", load.Duration, "time to measure")
	flags.DurationVar(&load.Warmup, "warmup", load.Warmup, "time under load before that")
	flags.IntVar(&load.Connections, "connections", load.Connections, "sessions, spread evenly over the servers")
	flags.IntVar(&load.Window, "window", load.Window, "requests in flight on each connection")
	flags.IntVar(&data.ValueSize, "value-size", data.ValueSize, "bytes in a value")
	flags.IntVar(&data.Keys, "keys", data.Keys, "znodes to read and write")
	flags.IntVar(&data.Fanout, "fanout", data.Fanout, "keys under one parent")
	distribution := (*string)(&load.Distribution)
	flags.StringVar(distribution, "distribution", *distribution, "how keys are picked: uniform or zipf")
	flags.Float64Var(&reads, "reads", load.Mix.Get, "share of gets, from 0 to 1; the rest are sets")
	flags.StringVar(&mix, "mix", "", "weights of get, set, create, delete, exists and children, as get=9,set=1")
	protocol := (*string)(&load.Protocol)
	flags.StringVar(protocol, "protocol", "", "native or zookeeper (default: the best that the server speaks)")
	flags.Float64Var(&load.Rate, "rate", 0, "requests a second, sent on schedule (default: as many as the server takes)")
	flags.Uint64Var(&load.Seed, "seed", load.Seed, "seed of the choice of keys and operations")
	flags.BoolVar(&asJSON, "json", false, "print the result as JSON")
	flags.BoolVarP(&quiet, "quiet", "q", false, "print no progress")
	command.MarkFlagsMutuallyExclusive("reads", "mix")
	return command
}
