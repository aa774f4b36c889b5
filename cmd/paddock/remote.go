package main

import (
	"cmp"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/cmd/paddock/internal/shell"
)

// remote makes the commands that talk to a running ensemble. Each opens a
// session of its own, unless it runs inside paddock shell and shares that one.
type remote struct{ shared *shell.Session }

// remoteRun is the body of such a command.
type remoteRun func(cmd *cobra.Command, s *shell.Session, args []string) error

// clientCommands are the commands that work both on the command line and in the shell.
func (r remote) clientCommands() []*cobra.Command {
	return []*cobra.Command{
		r.lsCommand(),
		r.treeCommand(),
		r.getCommand(),
		r.setCommand(),
		r.createCommand(),
		r.rmCommand(),
		r.statCommand(),
		r.watchCommand(),
		r.aclCommand(),
		r.multiCommand(),
		r.duCommand(),
		r.quotaCommand(),
		r.whoamiCommand(),
		r.syncCommand(),
		r.lockCommand(),
		r.historyCommand(),
		r.dumpCommand(),
		r.loadCommand(),
		r.undoCommand(),
		r.statusCommand(),
		r.topCommand(),
		r.sessionCommand(),
		r.logLevelCommand(),
		r.memberCommand(),
	}
}

// command completes cmd with its body and the flags that reach a server. A
// first argument called PATH is completed from the server.
func (r remote) command(cmd *cobra.Command, run remoteRun) *cobra.Command {
	var target shell.Target
	if r.shared == nil {
		registerTarget(cmd, &target)
	}
	session := func() (s *shell.Session, done func()) {
		if r.shared != nil {
			return r.shared, func() {}
		}
		// This is read late, so that the help never shows a password as a default.
		if !cmd.Flags().Changed("auth") {
			target.Auth = os.Getenv("PADDOCK_AUTH")
		}
		target.SessionTimeout, _ = cmd.Flags().GetDuration("session-timeout")
		s = &shell.Session{Target: target, In: cmd.InOrStdin(), Out: cmd.OutOrStdout(), Err: cmd.ErrOrStderr()}
		return s, s.Close
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, done := session()
		defer done()
		s.JSON, _ = cmd.Flags().GetBool("json")
		return run(cmd, s, args)
	}
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		takesPath := len(args) == 0 && strings.Contains(cmd.Use, "PATH") || strings.Contains(cmd.Use, "PATH...")
		if !takesPath {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		s, done := session()
		defer done()
		paths, isFinal := s.CompletePath(cmd.Context(), prefix)
		if isFinal {
			return paths, cobra.ShellCompDirectiveNoFileComp
		}
		return paths, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
	return cmd
}

// jsonCommand is like command, and adds the --json flag.
func (r remote) jsonCommand(cmd *cobra.Command, run remoteRun) *cobra.Command {
	cmd.Flags().Bool("json", false, "print JSON")
	return r.command(cmd, run)
}

// withSessionTimeout adds --session-timeout, for a command whose session outlives a request.
func (r remote) withSessionTimeout(cmd *cobra.Command) *cobra.Command {
	if r.shared == nil {
		cmd.Flags().Duration("session-timeout", client.DefaultSessionTimeout, "silence after which the session expires")
	}
	return cmd
}

func registerTarget(cmd *cobra.Command, t *shell.Target) {
	flags := cmd.Flags()
	flags.SortFlags = false
	servers := cmp.Or(os.Getenv("PADDOCK_SERVER"), "127.0.0.1:2181")
	flags.StringVarP(&t.Server, "server", "s", servers, "servers, as `host:port,host:port/chroot`; or PADDOCK_SERVER")
	flags.DurationVar(&t.Timeout, "timeout", 5*time.Second, "longest wait to connect, and for each answer")
	flags.BoolVar(&t.ReadOnly, "read-only", false, "accept a server that has no quorum")
	flags.StringVar(&t.Auth, "auth", "", "authenticate as `user:password`; or PADDOCK_AUTH")
	flags.BoolVar(&t.SASL, "sasl", false, "authenticate with SASL DIGEST-MD5 instead of the digest scheme")
	flags.BoolVar(&t.Kerberos, "kerberos", false, "log in with the tickets of kinit; each --kerberos- flag implies it")
	flags.StringVar(&t.Keytab, "kerberos-keytab", "", "log in with the keys in this `file` instead")
	flags.StringVar(&t.Principal, "kerberos-principal", "", "`name` to log in as, if the keytab has several")
	flags.StringVar(&t.Service, "kerberos-service", "", "the servers' `name[/host][@REALM]` (default zookeeper/HOST)")
	flags.BoolVar(&t.TLS, "tls", false, "use TLS; each flag below implies it")
	flags.StringVar(&t.CAFile, "tls-ca", "", "PEM `file` of the authorities to trust instead of the system's")
	flags.StringVar(&t.CertFile, "tls-cert", "", "PEM `file` of the client's certificate")
	flags.StringVar(&t.KeyFile, "tls-key", "", "PEM `file` of its key, if that is not in the same file")
	flags.StringVar(&t.ServerName, "tls-server-name", "", "`name` to expect in the server's certificate")
}

func registerAdminPort(cmd *cobra.Command, defaultPort, usage string) *shell.AdminPort {
	var a shell.AdminPort
	flags := cmd.Flags()
	flags.StringVar(&a.Address, "admin", defaultPort, usage)
	flags.BoolVar(&a.TLS, "admin-tls", false, "use HTTPS for the admin port; each --admin-tls-* flag implies it")
	flags.StringVar(&a.CAFile, "admin-tls-ca", "", "PEM `file` of the authorities to trust there instead of the system's")
	flags.StringVar(&a.CertFile, "admin-tls-cert", "", "PEM `file` of the certificate to present there")
	flags.StringVar(&a.KeyFile, "admin-tls-key", "", "PEM `file` of its key, if that is not in the same file")
	return &a
}
