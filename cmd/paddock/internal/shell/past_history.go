package shell

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/paddock/paddock/internal/history"
)

const historyColumns = "%-24s  %-13s  %-13s  %-7s  %s\n"

// History prints the changes that q selects, and then how far back the server's history goes.
func (s *Session) History(ctx context.Context, q history.Query, admin AdminPort) error {
	port, err := s.pastPort(q.Path, admin)
	if err != nil {
		return err
	}
	q.Path = port.serverPath(q.Path)
	out := bufio.NewWriter(s.Out)
	found := false
	span, err := port.events(ctx, q, func(e history.Event) error {
		e.Path = port.clientPath(e.Path)
		if !found && !s.JSON {
			fmt.Fprintf(out, historyColumns, "TIME", "ZXID", "SESSION", "CHANGE", "PATH")
		}
		found = true
		if s.JSON {
			return WriteJSON(out, e)
		}
		return printChange(out, e)
	})
	if err := errors.Join(err, out.Flush()); err != nil {
		return err
	}
	if !found {
		s.remark("no change was found")
	}
	s.remark("this server's log has the changes after %s", zxidAndTime(span.LogAfter, span.LogTime))
	if span.OldestZxid != "" {
		s.remark("dump --at and undo reach back to %s", zxidAndTime(span.OldestZxid, span.OldestTime))
	}
	return nil
}

func zxidAndTime(zxid, time string) string {
	if time == "" {
		return "zxid " + zxid
	}
	return fmt.Sprintf("%s (zxid %s)", time, zxid)
}

func printChange(out io.Writer, e history.Event) error {
	var details []string
	if e.Kind != "" {
		details = append(details, e.Kind)
	}
	if e.Bytes != nil {
		details = append(details, fmt.Sprint(*e.Bytes, " bytes"))
	}
	if e.Version != nil {
		name := map[string]string{history.ACLSet: "aversion", history.Changed: "version", history.CounterRaised: "to"}
		details = append(details, fmt.Sprint(name[e.Change], " ", *e.Version))
	}
	switch {
	case e.Below > 0:
		details = append(details, fmt.Sprintf("and %d below it", e.Below))
	case e.Request == history.SessionEnded:
		details = append(details, "its session ended")
	case e.Request == history.NodeExpired:
		details = append(details, "it expired")
	}
	what := e.Path
	if len(details) > 0 {
		what += "  (" + strings.Join(details, ", ") + ")"
	}
	if e.Session == "" {
		e.Session = "-"
	}
	_, err := fmt.Fprintf(out, historyColumns,
		Escape(e.Time), Escape(e.Zxid), Escape(e.Session), Escape(e.Change), Escape(what))
	return err
}
