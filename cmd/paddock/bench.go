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
  paddock bench --only throughput,memory --paddock-only`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			out := command.OutOrStdout()
			if list {
				listExperiments(out)
				return nil
			}
			if quick {
				shorten(&options, command.Flags())
			}
			if options.Paddock, err = os.Executable(); err != nil {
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
	flags.StringSliceVar(&options.Only, "only", nil, "experiments to run, or all (default: those that --list marks)")
	flags.BoolVar(&list, "list", false, "list the experiments")
	flags.BoolVar(&quick, "quick", false, "run every experiment briefly and small")
	flags.IntVar(&options.Runs, "runs", options.Runs, "runs of each load")
	flags.DurationVar(&options.Duration, "duration", options.Duration, "length of one run")
	flags.DurationVar(&options.Warmup, "warmup", options.Warmup, "Apache's warm-up for each load; Paddock gets a fifth")
	flags.Float64Var(&options.Scale, "scale", options.Scale, "factor on the large counts of znodes, sessions and watchers")
	flags.StringVar(&options.Dir, "dir", options.Dir, "folder for the servers' data, on the disk to measure")
	flags.BoolVar(&asJSON, "json", false, "print the results as JSON")
	flags.StringVar(&reportDir, "report", "", "folder for report.md, results.json and plots")
	flags.BoolVar(&options.PaddockOnly, "paddock-only", false, "leave Apache out")
	flags.BoolVar(&options.ApacheOnly, "apache-only", false, "leave Paddock out")
	flags.StringVar(&options.PaddockServers, "paddock-servers", "", "measure these running Paddock servers, and start none")
	flags.StringVar(&options.ApacheServers, "apache-servers", "", "measure these running Apache servers, and start none")
	flags.StringSliceVar(&options.ApacheLayers, "apache-layers", options.ApacheLayers, "Apache's network layers, of which the better counts")
	flags.StringVar(&options.Java, "java", options.Java, "the Java launcher")
	flags.StringVar(&options.Classpath, "classpath", options.Classpath, "Apache ZooKeeper's class path")
	command.MarkFlagsMutuallyExclusive("paddock-only", "apache-only")
	return command
}

// shorten takes the quick options for the flags that were not given.
func shorten(options *bench.Options, flags *pflag.FlagSet) {
	quick := bench.QuickOptions()
	for name, take := range map[string]func(){
		"only":          func() { options.Only = quick.Only },
		"runs":          func() { options.Runs = quick.Runs },
		"duration":      func() { options.Duration = quick.Duration },
		"warmup":        func() { options.Warmup = quick.Warmup },
		"scale":         func() { options.Scale = quick.Scale },
		"apache-layers": func() { options.ApacheLayers = quick.ApacheLayers },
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
	}
}
