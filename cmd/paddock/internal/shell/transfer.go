package shell

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
)

const leaderPollInterval = 100 * time.Millisecond

// TransferLeader asks the leader to hand over, to the member named in argument
// or to any, and waits until the successor serves. admin is the leader's.
func (s *Session) TransferLeader(ctx context.Context, argument []string, admin AdminPort) error {
	if s.SASL || s.usesKerberos() {
		return Usagef("the admin port takes only the digest super user: leave out --sasl and the Kerberos flags")
	}
	query := url.Values{}
	wanted := func(serverView) bool { return true }
	if len(argument) > 0 {
		id, err := member.ParseID(argument[0])
		if err != nil {
			return Usagef("%w", err)
		}
		query.Set("to", strconv.FormatUint(id, 10))
		wanted = func(v serverView) bool { return v.member == nil || v.member.ID == id }
	}
	v, err := s.survey(ctx)
	if err != nil {
		return err
	}
	old, hasLeader := v.leader()
	switch {
	case v.servers[0].mode == "standalone":
		return errors.New("the server is standalone, so there is none to hand over to")
	case !hasLeader:
		return &ExitError{ExitUnreachable, errors.New("no leader was found; see paddock status")}
	case len(argument) > 0 && old.member != nil && wanted(old):
		return s.printLeader(old)
	case !slices.ContainsFunc(v.servers, func(v serverView) bool { return v.mode == "follower" && wanted(v) }):
		return errors.New("no such follower is serving; see paddock status")
	}
	host, _, _ := net.SplitHostPort(old.address)
	endpoint, secure, err := admin.Command(host, "transfer_leader")
	if err != nil {
		return err
	}
	endpoint.RawQuery = query.Encode()
	if err := s.postTransfer(ctx, endpoint, secure); err != nil {
		return err
	}
	successor, err := s.awaitSuccessor(ctx, v, old)
	if err != nil {
		return err
	}
	if !wanted(successor) {
		return fmt.Errorf("server %d won the election instead", successor.member.ID)
	}
	return s.printLeader(successor)
}

func (s *Session) postTransfer(ctx context.Context, endpoint *url.URL, secure *tls.Config) error {
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint.String(), nil)
	if err != nil {
		return err
	}
	if s.Auth != "" {
		request.Header.Set("Authorization", "digest "+s.Auth)
	}
	// A bare transport hands the password to no proxy, and follows no redirect.
	response, err := (&http.Transport{DisableKeepAlives: true, TLSClientConfig: secure}).RoundTrip(request)
	if err != nil {
		err = fmt.Errorf("the leader's admin port %s: %w; --admin names another", endpoint.Host, innermost(err))
		return &ExitError{ExitUnreachable, err}
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 2 {
		return nil
	}
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxReportBytes))
	var answer struct {
		Error  string
		Leader *uint64 `json:"leader_id"`
	}
	if json.Unmarshal(body, &answer) != nil || answer.Error == "" {
		answer.Error = strings.TrimSpace(string(body))
	}
	refusal := fmt.Errorf("%s answered %s: %.300s", endpoint.Host, response.Status, Escape(answer.Error))
	switch response.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden:
		return &ExitError{ExitDenied, fmt.Errorf("%w; give --auth or PADDOCK_AUTH the super user's user:password", refusal)}
	case http.StatusConflict:
		if answer.Leader != nil && strings.Contains(answer.Error, "not the leader") {
			refusal = fmt.Errorf("%w; --admin must be the admin port of the leader, server %d", refusal, *answer.Leader)
		}
		return &ExitError{ExitConflict, refusal}
	case http.StatusNotFound:
		const causes = "it is not Paddock's admin port, or admin.commandURL differs"
		return fmt.Errorf("%s has no %s: %s", endpoint.Host, endpoint.Path, causes)
	}
	return refusal
}

// awaitSuccessor asks the followers until one leads.
func (s *Session) awaitSuccessor(ctx context.Context, v survey, old serverView) (serverView, error) {
	p, err := s.prober()
	if err != nil {
		return serverView{}, err
	}
	deadline := time.Now().Add(s.Timeout)
	for time.Now().Before(deadline) && ctx.Err() == nil {
		for _, server := range v.servers {
			if server.mode == "follower" && p.probe(ctx, server.address).mode == "leader" {
				return server, nil
			}
		}
		time.Sleep(leaderPollInterval)
	}
	const format = "%s agreed to hand over, but no successor served within %v; see paddock status"
	return serverView{}, &ExitError{ExitUnreachable, fmt.Errorf(format, old.address, s.Timeout)}
}

func (s *Session) printLeader(leader serverView) error {
	result := struct {
		ID      *uint64 `json:"id,omitempty"`
		Address string  `json:"address"`
	}{Address: leader.address}
	name := "the server"
	if leader.member != nil {
		result.ID = &leader.member.ID
		name = fmt.Sprint("server ", leader.member.ID)
	}
	if s.JSON {
		return WriteJSON(s.Out, result)
	}
	_, err := fmt.Fprintf(s.Out, "%s at %s leads\n", name, Escape(leader.address))
	return err
}
