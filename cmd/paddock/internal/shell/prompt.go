package shell

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"

	"github.com/google/shlex"
	"github.com/peterh/liner"
)

// Interpreter gives meaning to the words of a line.
type Interpreter struct {
	Run func(ctx context.Context, words []string) error
	// Complete returns the candidates for the last word, and whether a space should follow them.
	Complete func(ctx context.Context, words []string) (candidates []string, endsWord bool)
	History  string // a file; empty keeps none
}

// Interact runs commands from in, all in this session, until exit or the end of
// the input. A terminal gets a prompt. Anything else is a script, which stops at
// its first failure.
func (s *Session) Interact(ctx context.Context, in io.Reader, interpreter Interpreter) error {
	if _, err := s.connect(ctx); err != nil {
		return err
	}
	if IsTerminal(in) && IsTerminal(s.Out) {
		return s.prompt(ctx, interpreter)
	}
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxDataBytes)
	for number := 1; ; number++ {
		more, err := Interruptibly(ctx, func() (bool, error) { return lines.Scan(), lines.Err() })
		if more {
			more, err = interpreter.runLine(ctx, strings.TrimPrefix(lines.Text(), "\ufeff"))
		}
		if err != nil {
			if err.Error() == "" {
				return err
			}
			return fmt.Errorf("line %d: %w", number, err)
		}
		if !more {
			return nil
		}
	}
}

func (i Interpreter) runLine(ctx context.Context, line string) (more bool, err error) {
	words, err := shlex.Split(line)
	switch {
	case err != nil:
		return true, Usagef("unfinished quote or escape")
	case len(words) == 0:
		return true, nil
	case words[0] == "exit" || words[0] == "quit":
		return false, nil
	}
	return true, i.Run(ctx, words)
}

func (s *Session) prompt(ctx context.Context, interpreter Interpreter) error {
	// Here Ctrl-C ends the running command, not the shell.
	ctx, stop := signal.NotifyContext(context.WithoutCancel(ctx), syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	editor := liner.NewLiner()
	defer editor.Close()
	editor.SetTabCompletionStyle(liner.TabPrints)
	editor.SetWordCompleter(func(line string, position int) (string, []string, string) {
		before := string([]rune(line)[:position])
		head, candidates := interpreter.completeLine(ctx, before)
		return head, candidates, line[len(before):]
	})
	history := io.Discard
	if file, err := openHistory(interpreter.History, editor); err != nil {
		s.remark("keeping no history: %v", err)
	} else if file != nil {
		defer file.Close()
		history = file
	}
	s.remark("Connected to %s. Tab completes, help lists the commands, and exit or Ctrl-D leaves.", s.client.Server())
	for {
		line, err := Interruptibly(ctx, func() (string, error) { return editor.Prompt("paddock> ") })
		if errors.Is(err, io.EOF) || ctx.Err() != nil {
			fmt.Fprintln(s.Out)
			return nil
		} else if err != nil {
			return err
		}
		if isWorthKeeping(line) {
			editor.AppendHistory(line)
			fmt.Fprintln(history, line)
		}
		running, done := signal.NotifyContext(ctx, os.Interrupt)
		more, err := interpreter.runLine(running, line)
		done()
		if err != nil && err.Error() != "" {
			fmt.Fprintln(s.Err, EscapeLines(err.Error()))
		}
		if !more {
			return nil
		}
	}
}

// isWorthKeeping leaves out of the history a line that starts with a space, or may hold a password.
func isWorthKeeping(line string) bool {
	return line != "" && line[0] != ' ' && !regexp.MustCompile(`(?i)^\W*addauth|--auth`).MatchString(line)
}

// openHistory loads the newest lines of a file, drops the rest, and leaves it open for more.
func openHistory(name string, editor *liner.State) (*os.File, error) {
	if name == "" {
		return nil, nil
	}
	file, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	// Reading stops at a line too long for the editor, and rewriting then heals the file.
	count, err := editor.ReadHistory(file)
	if err == nil && count <= 2*liner.HistoryLimit {
		return file, nil
	}
	if err := file.Truncate(0); err == nil {
		_, _ = editor.WriteHistory(file)
	}
	return file, nil
}

// completeLine returns the text before the last word, and what could replace that word.
func (i Interpreter) completeLine(ctx context.Context, line string) (head string, candidates []string) {
	last := regexp.MustCompile(`(\\.|[^\s\\])*$`).FindString(line)
	head = strings.TrimSuffix(line, last)
	words, err := shlex.Split(head)
	partial, partialErr := shlex.Split(last)
	if err != nil || partialErr != nil {
		return line, nil
	}
	quote := strings.NewReplacer(` `, `\ `, `\`, `\\`, `"`, `\"`, `'`, `\'`)
	offered, endsWord := i.Complete(ctx, append(words, strings.Join(partial, "")))
	for _, candidate := range offered {
		candidate = quote.Replace(candidate)
		if endsWord {
			candidate += " "
		}
		candidates = append(candidates, candidate)
	}
	return head, candidates
}
