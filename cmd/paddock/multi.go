package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/paddock/paddock/cmd/paddock/internal/shell"
)

func (r remote) multiCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "multi [OPERATION...]",
		Short: "Apply several writes, all or none",
		Long: `Apply several writes, all or none, and print the paths created. Each operation is
one argument, or without arguments, one line of standard input:

  create PATH [DATA] [-e] [--sequential] [--container] [--ttl TIME] [--acl ENTRY]
  set PATH DATA [--version N]
  rm PATH [--version N]
  check PATH [--version N]`,
		Example: `  paddock multi 'check /app/mode -v 3' 'set /app/motd "back soon"' 'rm /app/open'`,
	}
	return r.jsonCommand(cmd, func(cmd *cobra.Command, s *shell.Session, args []string) error {
		return s.Multi(cmd.Context(), args, addOperation)
	})
}

// addOperation reads one operation of a multi, with the flags of the command of its name.
func addOperation(t *shell.Transaction, words []string) error {
	op := &cobra.Command{}
	var add func(args []string) error
	switch words[0] {
	case "create":
		o := createFlags(op, "s")
		op.Args = cobra.RangeArgs(1, 2)
		add = func(args []string) error { return t.Create(args[0], args[1:], *o) }
	case "set":
		version := versionFlag(op, "")
		op.Args = cobra.ExactArgs(2)
		add = func(args []string) error { return t.Set(args[0], args[1], *version) }
	case "rm", "delete":
		version := versionFlag(op, "")
		op.Args = cobra.ExactArgs(1)
		add = func(args []string) error { return t.Remove(args[0], *version) }
	case "check":
		version := versionFlag(op, "")
		op.Args = cobra.ExactArgs(1)
		add = func(args []string) error { return t.Check(args[0], *version) }
	default:
		return fmt.Errorf("%.40q is not create, set, rm or check", words[0])
	}
	if err := op.ParseFlags(words[1:]); err != nil {
		return err
	}
	args := op.Flags().Args()
	if err := op.ValidateArgs(args); err != nil {
		return fmt.Errorf("%s %w; quote each operation as a whole", words[0], err)
	}
	return add(args)
}
