package shell

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"github.com/paddock/paddock/client/recipe"
)

// LockOptions are the flags of Lock.
type LockOptions struct {
	Try       bool          // fail instead of waiting
	Wait      time.Duration // 0 is for ever
	KillAfter time.Duration // between SIGTERM and SIGKILL when the lock is lost
}

// Lock runs a command while holding the mutex at path. Its error carries the
// command's exit code, unless the lock was lost and the command stopped.
func (s *Session) Lock(ctx context.Context, path string, command []string, o LockOptions) error {
	if err := checkPath(path); err != nil {
		return err
	}
	if o.Wait < 0 || o.KillAfter < 0 {
		return Usagef("--wait and --kill-after must not be negative")
	}
	if _, err := exec.LookPath(command[0]); errors.Is(err, os.ErrPermission) {
		return &ExitError{ExitCannotRun, err}
	} else if err != nil {
		return &ExitError{ExitNoCommand, err}
	}
	hold, err := s.acquire(ctx, path, o)
	if err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.cleanupTimeout())
		defer cancel()
		if err := hold.Release(ctx); err != nil {
			s.remark("the lock will go when the session expires: %v", err)
		}
	}()
	process := exec.Command(command[0], command[1:]...)
	process.Stdin = s.In
	process.Stdout = s.Out
	process.Stderr = s.Err
	process.Env = append(os.Environ(),
		"PADDOCK_LOCK_TOKEN="+strconv.FormatInt(hold.Token(), 10),
		"PADDOCK_LOCK_NODE="+hold.Path(),
	)
	return supervise(ctx, hold.Context(), process, o.KillAfter)
}

func (s *Session) acquire(ctx context.Context, path string, o LockOptions) (hold *recipe.Hold, err error) {
	err = s.do(ctx, func(c *call) (err error) {
		hold, err = recipe.NewMutex(c.Client, path).TryLock(c.ctx)
		return err
	})
	if !errors.Is(err, recipe.ErrLocked) {
		return hold, err
	}
	if o.Try {
		return nil, &ExitError{ExitLockBusy, fmt.Errorf("%s is locked", path)}
	}
	if IsTerminal(s.Err) {
		s.remark("waiting for %s", path)
	}
	if o.Wait > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, o.Wait)
		defer cancel()
	}
	hold, err = recipe.NewMutex(s.client, path).Lock(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		err = &ExitError{ExitLockBusy, fmt.Errorf("%s is still locked after %v", path, o.Wait)}
	}
	return hold, err
}

// supervise runs process, relays signals to it, and stops it when held ends.
// ctx only keeps it from starting: the signal that ends ctx is relayed like any other.
func supervise(ctx, held context.Context, process *exec.Cmd, killAfter time.Duration) error {
	// A group of its own lets signals reach the command's children too, but only
	// the foreground group may read a terminal.
	grouped := !IsTerminal(process.Stdin)
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: grouped}
	dieWithParent(process.SysProcAttr)
	runtime.LockOSThread() // Linux sends the parent-death signal when the thread that started the command exits
	defer runtime.UnlockOSThread()

	signals := make(chan os.Signal, 8)
	relayed := []os.Signal{
		syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2,
	}
	signal.Notify(signals, relayed...)
	defer signal.Stop(signals)
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := process.Start(); err != nil {
		return &ExitError{ExitCannotRun, err}
	}
	send := func(sig syscall.Signal) {
		if grouped {
			_ = syscall.Kill(-process.Process.Pid, sig)
		} else {
			_ = process.Process.Signal(sig)
		}
	}
	exited := make(chan error, 1)
	go func() { exited <- process.Wait() }()
	var kill <-chan time.Time
	for lost := held.Done(); ; {
		select {
		case sig := <-signals:
			// A terminal has already sent these two to the whole group.
			if grouped || sig != syscall.SIGINT && sig != syscall.SIGQUIT {
				send(sig.(syscall.Signal))
			}
		case <-lost:
			lost = nil
			kill = time.After(killAfter)
			send(syscall.SIGTERM)
		case <-kill:
			send(syscall.SIGKILL)
		case err := <-exited:
			if held.Err() == nil {
				return commandOutcome(err)
			}
			send(syscall.SIGKILL)
			return &ExitError{ExitLockLost, fmt.Errorf("the lock was lost, so the command was stopped: %w", context.Cause(held))}
		}
	}
}

func commandOutcome(err error) error {
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return err
	}
	if status := exit.Sys().(syscall.WaitStatus); status.Signaled() {
		return &ExitError{Code: exitSignalled + int(status.Signal())}
	}
	return &ExitError{Code: exit.ExitCode()}
}
