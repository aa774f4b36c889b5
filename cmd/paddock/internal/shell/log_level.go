package shell

import (
	"context"
	"fmt"
	"net/url"

	"github.com/paddock/paddock/internal/logging"
)

// LogLevel prints each member's log level, after setting it if there is an argument.
func (s *Session) LogLevel(ctx context.Context, argument []string, admin AdminPort) error {
	type answer struct {
		Server string `json:"server"`
		Level  string `json:"level"`
	}
	ask := func(m *adminMember) ([]byte, error) {
		r, err := m.request(ctx, s, "log_level", nil)
		if err != nil {
			return nil, err
		}
		return r.send(ctx)
	}
	if len(argument) > 0 {
		if _, err := logging.ParseLevel(argument[0]); err != nil {
			return Usagef("%w", err)
		}
		ask = func(m *adminMember) ([]byte, error) {
			return m.change(ctx, s, "set_log_level", url.Values{"level": argument})
		}
	}
	members, err := s.adminMembers(ctx, admin)
	if err != nil {
		return err
	}
	answers, missing, err := askAll[answer](members, ask)
	switch {
	case err != nil:
		return err
	case s.JSON:
		err = WriteJSON(s.Out, struct {
			Servers []answer     `json:"servers"`
			Missing []Unanswered `json:"missing"`
		}{answers, missing})
	default:
		for _, a := range answers {
			fmt.Fprintln(s.Out, Escape("server "+a.Server+": "+a.Level))
		}
		for _, m := range missing {
			s.remark("%s", m)
		}
	}
	if err == nil && len(argument) > 0 && len(missing) > 0 {
		err = fmt.Errorf("the level was set on only %d of %d servers", len(answers), len(members))
	}
	return err
}
