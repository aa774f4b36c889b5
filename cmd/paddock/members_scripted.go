package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/paddock/paddock/cmd/paddock/internal/shell"
)

// These member commands wait for the ensemble, and can be repeated, as an orchestrator needs.

func (r remote) memberSetCommand() *cobra.Command {
	var o shell.SetOptions
	cmd := &cobra.Command{
		Use:   "set LINE...",
		Short: "Make these the members, adding and removing as needed",
		Args:  cobra.MinimumNArgs(1),
		Long: `Make these the members. Nothing changes until every new server follows the leader.
If they are the members already, it does nothing and needs no super user.`,
		Example: "  paddock member set --wait 10m server.1=a:2888:3888 server.2=b:2888:3888 server.3=c:2888:3888",
	}
	cmd.Flags().DurationVar(&o.Wait, "wait", 0, "keep trying this long for a quorum, and for new servers to catch up")
	cmd.Flags().BoolVar(&o.RemoveOnly, "remove-only", false, "only remove the members that the lines lack")
	return r.jsonCommand(cmd, func(cmd *cobra.Command, s *shell.Session, args []string) error {
		return s.SetMembers(cmd.Context(), args, o)
	})
}

func (r remote) memberAwaitSpareCommand() *cobra.Command {
	var o shell.SpareOptions
	cmd := &cobra.Command{
		Use:   "await-spare",
		Short: "Wait until the quorum can spare a server",
		Args:  cobra.NoArgs,
		Long: `Wait while stopping the server in --server would cost the ensemble its quorum.
It does not wait if there is no quorum anyway, or if the other voters are too few for one.
The exit code is 7 if the server is still needed after --wait.`,
		Example: "  paddock member await-spare && sudo systemctl restart paddock",
	}
	cmd.Flags().DurationVar(&o.Wait, "wait", time.Hour, "give up after this long")
	const settleUsage = "wait this long after the answer, so that servers stopped together do not hold one another"
	cmd.Flags().DurationVar(&o.Settle, "settle", 3*time.Second, settleUsage)
	return r.command(cmd, func(cmd *cobra.Command, s *shell.Session, _ []string) error {
		return s.AwaitSpare(cmd.Context(), o)
	})
}
