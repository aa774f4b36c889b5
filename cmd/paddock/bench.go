package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/paddock/paddock/bench"
)

func benchCommand() *cobra.Command {
	options := bench.DefaultOptions()
	var quick, list, asJSON bool
	var reportDir string
	command := &cobra.Command{
		Use:   "bench",
		Short: "Measure Paddock and Apache ZooKeeper under the same loads, and compare them",
		Example: `  paddock bench
  paddock bench --quick --report report
  paddock bench --only throughput,memory --paddock-only
  paddock bench --only workloads/mostly-reads --against old/paddock`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			out := command.OutOrStdout()
			if list {
				listExperiments(out)
				return nil
			}
			if quick {
				applyPreset(&options, bench.QuickOptions(), command.Flags())
			} else if options.Against != "" {
				applyPreset(&options, bench.AgainstOptions(options.Against), command.Flags())
			}
			options.Paddock, err = os.Executable()
			if err != nil {
				return err
			}
			if reportDir != "" { // fail now, not after the runs
				if err := os.MkdirAll(reportDir, 0o755); err != nil {
					return err
				}
			}
			options.Log = command.ErrOrStderr()
			report, err := bench.Run(command.Context(), options)
			if report == nil {
				return err
			}
			if reportDir != "" {
				err = errors.Join(err, report.Save(reportDir))
			}
			if asJSON {
				return errors.Join(err, report.Err(), json.NewEncoder(out).Encode(report))
			}
			_, printErr := fmt.Fprint(out, "\n", report.Markdown())
			return errors.Join(err, report.Err(), printErr)
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringSliceVar(&options.Only, "only", nil, "experiments or cases to run, or all (default: as --list marks)")
	flags.BoolVar(&list, "list", false, "list the experiments")
	flags.BoolVar(&quick, "quick", false, "run every experiment briefly and small")
	flags.StringVar(&options.Against, "against", "", "compare this build with another binary, in place of Apache")
	flags.IntVar(&options.Pairs, "pairs", options.Pairs, "with --against, how often both builds are measured")
	flags.IntVar(&options.Runs, "runs", options.Runs, "runs of each load")
	flags.DurationVar(&options.Duration, "duration", options.Duration, "length of one run")
	flags.DurationVar(&options.Warmup, "warmup", options.Warmup, "Apache's warm-up for each load; Paddock gets a fifth")
	flags.Float64Var(&options.Scale, "scale", options.Scale,
		"factor on the large counts of znodes, sessions and watchers")
	flags.StringVar(&options.Dir, "dir", options.Dir, "folder for the servers' data, on the disk to measure")
	flags.BoolVar(&asJSON, "json", false, "print the results as JSON")
	flags.StringVar(&reportDir, "report", "", "folder for report.md, results.json and plots")
	flags.BoolVar(&options.Targets, "targets", false, "add the developers' goals to the report, with their verdicts")
	flags.BoolVar(&options.NoNative, "no-native", false, "leave out the native protocol's column")
	flags.BoolVar(&options.PaddockOnly, "paddock-only", false, "leave Apache out")
	flags.BoolVar(&options.ApacheOnly, "apache-only", false, "leave Paddock out")
	flags.StringVar(&options.PaddockServers, "paddock-servers", "", "measure these running Paddock servers; start none")
	flags.StringVar(&options.ApacheServers, "apache-servers", "", "measure these running Apache servers; start none")
	flags.StringSliceVar(&options.ApacheLayers, "apache-layers", options.ApacheLayers,
		"Apache's network layers, of which the better counts")
	flags.StringVar(&options.Java, "java", options.Java, "the Java launcher")
	flags.StringVar(&options.Classpath, "classpath", options.Classpath, "Apache ZooKeeper's class path")
	command.MarkFlagsMutuallyExclusive("paddock-only", "apache-only")
	command.AddCommand(bystanderCommand())
	return command
}

// bystanderCommand is the process that the storms experiment starts to time requests.
func bystanderCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "bystander",
		Short:  "Time reads and writes for the storms experiment",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return bench.RunBystander(command.Context(), command.InOrStdin(), command.OutOrStdout())
		},
	}
}

// applyPreset takes the preset's values for the flags that were not given.
func applyPreset(options *bench.Options, preset bench.Options, flags *pflag.FlagSet) {
	for name, take := range map[string]func(){
		"only":          func() { options.Only = preset.Only },
		"runs":          func() { options.Runs = preset.Runs },
		"duration":      func() { options.Duration = preset.Duration },
		"warmup":        func() { options.Warmup = preset.Warmup },
		"scale":         func() { options.Scale = preset.Scale },
		"apache-layers": func() { options.ApacheLayers = preset.ApacheLayers },
	} {
		if !flags.Changed(name) {
			take()
		}
	}
}

func listExperiments(out io.Writer) {
	for _, e := range bench.Experiments() {
		mark := ""
		if e.Default() {
			mark = " (default)"
		}
		fmt.Fprintf(out, "%-17s %s%s\n", e.Name, e.About, mark)
		for _, name := range e.Cases {
			fmt.Fprintf(out, "  %s/%s\n", e.Name, name)
		}
	}
}
