package shell

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"text/tabwriter"
	"time"

	"github.com/paddock/paddock/internal/monitor"
	"github.com/paddock/paddock/internal/znode/txn"
)

// SessionList is the result of ListSessions.
type SessionList struct {
	Sessions []monitor.Session `json:"sessions"`
	Missing  []Unanswered      `json:"missing"`
}

// canonicalIDs checks session ids, and writes each as the servers do.
func canonicalIDs(arguments []string) (ids []string, err error) {
	for _, argument := range arguments {
		id, err := monitor.ParseSessionID(argument)
		if err != nil {
			return nil, Usagef("%w", err)
		}
		if !slices.Contains(ids, txn.Hex(id)) {
			ids = append(ids, txn.Hex(id))
		}
	}
	return ids, nil
}

// ListSessions prints all sessions, or those named, with some of their ephemerals.
func (s *Session) ListSessions(ctx context.Context, arguments []string, admin AdminPort) error {
	ids, err := canonicalIDs(arguments)
	if err != nil {
		return err
	}
	members, err := s.adminMembers(ctx, admin)
	if err != nil {
		return err
	}
	answers, missing, err := askAll[SessionList](members, func(m *adminMember) ([]byte, error) {
		return m.view(ctx, s, "sessions", url.Values{"id": ids}, nil)
	})
	if err != nil {
		return err
	}
	list := SessionList{mergeSessions(answers), missing}
	if s.JSON {
		err = WriteJSON(s.Out, list)
	} else {
		err = s.printSessions(list)
	}
	for _, id := range ids {
		if !slices.ContainsFunc(list.Sessions, func(found monitor.Session) bool { return found.ID == id }) {
			err = errors.Join(err, &ExitError{ExitNoNode, fmt.Errorf("%s: there is no such session", id)})
		}
	}
	return err
}

// mergeSessions gives each session its newest connection. Every member has every session, and only its own connections.
func mergeSessions(answers []SessionList) []monitor.Session {
	merged := []monitor.Session{}
	index := map[string]int{}
	for _, answer := range answers {
		for _, row := range answer.Sessions {
			i, seen := index[row.ID]
			switch {
			case !seen:
				index[row.ID] = len(merged)
				merged = append(merged, row)
			case row.Connection == nil:
			case merged[i].Connection == nil || row.Connection.Age < merged[i].Connection.Age:
				merged[i] = row
			}
		}
	}
	return merged
}

func (s *Session) printSessions(list SessionList) error {
	for _, missing := range list.Missing {
		s.remark("%s", missing)
	}
	duration := func(milliseconds int64, unit time.Duration) string {
		return (time.Duration(milliseconds) * time.Millisecond).Round(unit).String()
	}
	out := bufio.NewWriter(s.Out)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SESSION\tTIMEOUT\tEPHEMERALS\tWATCHES\tCONNECTED\tSILENT\tSERVER\tCLIENT\tIDENTITY")
	for _, row := range list.Sessions {
		connection := cells("", "", "", "", "", "")
		if c := row.Connection; c != nil {
			age := duration(c.Age, time.Second)
			silence := duration(c.Silence, 100*time.Millisecond)
			connection = cells(strconv.Itoa(c.Watches), age, silence, c.Server, c.Address, c.Identity)
		}
		timeout := duration(row.Timeout, time.Millisecond)
		fmt.Fprintf(table, "%s\t%s\n", cells(row.ID, timeout, strconv.Itoa(row.Ephemerals)), connection)
	}
	_ = table.Flush() // out keeps the error
	for _, row := range list.Sessions {
		if len(row.Paths) == 0 {
			continue
		}
		fmt.Fprintf(out, "\nEphemerals of %s:\n", Escape(row.ID))
		for _, path := range row.Paths {
			fmt.Fprintln(out, Escape(path))
		}
		if more := row.Ephemerals - len(row.Paths); more > 0 {
			fmt.Fprintf(out, "and %d more\n", more)
		}
	}
	return out.Flush()
}

// KillSessions ends sessions in turn, as if they had expired. It goes on past those that are gone already.
func (s *Session) KillSessions(ctx context.Context, arguments []string, admin AdminPort) error {
	ids, err := canonicalIDs(arguments)
	if err != nil {
		return err
	}
	members, err := s.adminMembers(ctx, admin)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(members, func(m *adminMember) bool { return m.leads })
	if at < 0 {
		return &ExitError{ExitUnreachable, errors.New("no leader was found; see paddock status")}
	}
	leader := members[at]
	var gone error
	for _, id := range ids {
		_, err := leader.change(ctx, s, "kill_session", url.Values{"id": {id}})
		switch {
		case ExitCode(err) == ExitNoNode:
			gone = errors.Join(gone, fmt.Errorf("%s: %w", id, err))
		case errors.Is(err, errNoSuchCommand):
			return fmt.Errorf("only the leader can kill a session, and %s cannot: %w", leader.name, err)
		case err != nil:
			return fmt.Errorf("killing %s at %s: %w", id, leader.name, err)
		case s.JSON:
			if err := WriteJSON(s.Out, map[string]string{"killed": id}); err != nil {
				return err
			}
		default:
			fmt.Fprintln(s.Out, "killed", id)
		}
	}
	return gone
}
