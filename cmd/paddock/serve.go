package main

import (
	"context"
	"errors"
	"runtime"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/spf13/cobra"

	"github.com/paddock/paddock/server"
)

func serveCommand() *cobra.Command {
	var flags settings
	var devEnsemble int
	var takeOver bool
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run a server",
		Long: `Run a server until SIGTERM or Ctrl-C, which lets it finish the requests it has and
exit 0. SIGHUP reloads the certificates and the log level.`,
		Example: `  paddock serve
  paddock serve --config /etc/paddock/zoo.cfg
  paddock serve --config /etc/zookeeper/conf/zoo.cfg --take-over
  paddock serve --dev-ensemble 3`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			hangups, stopCatching := catchSignals()
			defer stopCatching()
			log := &logPipe{Writer: cmd.ErrOrStderr(), broken: make(chan struct{})}
			cmd.SetErr(log)
			cfg, err := flags.loadForServers(cmd, max(1, devEnsemble), memlimit.FromCgroup)
			if err != nil {
				return err
			}
			defer runtime.KeepAlive(tuneRuntime())
			var servers server.Ensemble
			if takeOver {
				servers, err = flags.takeOver(cmd, &cfg)
			} else {
				servers, err = startServers(cfg, devEnsemble)
			}
			if err != nil || len(servers) == 0 {
				return err
			}
			var auditBroken <-chan struct{}
			if cfg.Audit {
				auditBroken = log.broken
			}
			ctx, stop := untilOneStops(cmd.Context(), servers)
			defer stop()
			for {
				select {
				case <-hangups:
					flags.reload(cmd, servers, cfg.Logger)
				case <-auditBroken:
					return errors.Join(errAuditLogBroken, servers.Close())
				case <-ctx.Done():
					cfg.Logger.Info("stopping")
					return servers.Close()
				}
			}
		},
	}
	flags.register(cmd)
	cmd.Flags().IntVar(&devEnsemble, "dev-ensemble", 0, "run `N` servers in this process, on consecutive client ports")
	const takeOverUsage = "follow the ZooKeeper that runs on these folders and ports, and replace it when it exits"
	cmd.Flags().BoolVar(&takeOver, "take-over", false, takeOverUsage)
	cmd.MarkFlagsMutuallyExclusive("dev-ensemble", "take-over")
	return cmd
}

func startServers(cfg server.Config, devEnsemble int) (server.Ensemble, error) {
	if devEnsemble == 0 {
		s, err := server.Start(cfg)
		return server.Ensemble{s}, err
	}
	if len(cfg.Members) > 0 {
		return nil, errors.New("--dev-ensemble makes its own members: remove the server.N lines")
	}
	servers, err := server.StartEnsemble(devEnsemble, cfg)
	if err == nil {
		cfg.Logger.Info("the ensemble is ready", "connect", servers.Addr())
	}
	return servers, err
}

// untilOneStops returns a context that also ends when any of the servers does.
func untilOneStops(ctx context.Context, servers server.Ensemble) (context.Context, context.CancelFunc) {
	ctx, stop := context.WithCancel(ctx)
	for _, s := range servers {
		go func() {
			<-s.Done()
			stop()
		}()
	}
	return ctx, stop
}
