// Package member describes the servers of an ensemble: ZooKeeper's "server.N"
// lines, the set they form, and the steps by which one set becomes another.
// Values are immutable once built, and the package does no I/O: names are
// resolved by whoever dials them.
package member

import (
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

const (
	// maxID is the largest server id, since ZooKeeper keeps ids in a signed long.
	maxID = math.MaxInt64

	maxHostBytes = 255
	lineForm     = "host:quorumPort:electionPort[:participant|:observer][;[clientHost:]clientPort]"
)

var errForm = errors.New("want " + lineForm + ", with an IPv6 host in brackets")

// Member is one server. Zero is a real ID.
type Member struct {
	ID                       uint64
	Host                     string // without brackets; empty for a standalone server
	QuorumPort, ElectionPort int
	Observer                 bool
	ClientHost               string // "0.0.0.0" when the line gives only a port
	ClientPort               int    // 0 when the line has no client part
}

// ParseID reads a decimal server id.
func ParseID(text string) (uint64, error) {
	id, err := strconv.ParseUint(strings.TrimSpace(text), 10, 63)
	if err != nil {
		return 0, fmt.Errorf("server id %.40q is not a number from 0 to %d", text, maxID)
	}
	return id, nil
}

// ParseLine reads a whole "server.N=…" line.
func ParseLine(line string) (Member, error) {
	key, value, hasValue := strings.Cut(strings.TrimSpace(line), "=")
	number, isServer := strings.CutPrefix(key, "server.")
	if !hasValue || !isServer {
		return Member{}, fmt.Errorf("%.80q is not of the form server.N=%s", line, lineForm)
	}
	id, err := ParseID(number)
	if err != nil {
		return Member{}, fmt.Errorf("%.40q: %w", key, err)
	}
	return parseMember(id, value)
}

// parseMember reads the value of the line "server.<id>". Of several addresses
// joined by "|" all are checked, and the first is kept.
func parseMember(id uint64, value string) (Member, error) {
	m, err := parseValue(value)
	if err != nil {
		return Member{}, fmt.Errorf("server.%d=%.80q: %w", id, value, err)
	}
	m.ID = id
	return m, nil
}

func parseValue(value string) (Member, error) {
	peers, client, _ := strings.Cut(value, ";")
	var m Member
	role := ""
	for address := range strings.SplitSeq(peers, "|") {
		parsed, parsedRole, err := parsePeer(strings.TrimSpace(address))
		if err != nil {
			return m, err
		}
		if role != "" && parsedRole != "" && role != parsedRole {
			return m, errors.New("its addresses name different roles")
		}
		if m.Host == "" {
			m = parsed
		}
		if parsedRole != "" {
			role = parsedRole
		}
	}
	m.Observer = role == "observer"

	client = strings.TrimSpace(client)
	if client == "" {
		return m, nil
	}
	var err error
	m.ClientHost = "0.0.0.0"
	if strings.Contains(client, ":") {
		m.ClientHost, client, err = cutHost(client)
		if err != nil {
			return m, err
		}
	}
	m.ClientPort, err = parsePort("client", client)
	return m, err
}

func parsePeer(address string) (m Member, role string, err error) {
	host, rest, err := cutHost(address)
	if err != nil {
		return m, "", err
	}
	fields := strings.SplitN(rest, ":", 4)
	if len(fields) != 2 && len(fields) != 3 {
		return m, "", errForm
	}
	m.Host = host
	m.QuorumPort, err = parsePort("quorum", fields[0])
	if err != nil {
		return m, "", err
	}
	m.ElectionPort, err = parsePort("election", fields[1])
	if err != nil {
		return m, "", err
	}
	if m.QuorumPort == m.ElectionPort {
		return m, "", fmt.Errorf("the quorum port and the election port are both %d, and must differ", m.QuorumPort)
	}
	if len(fields) == 3 {
		role = strings.ToLower(strings.TrimSpace(fields[2]))
		if role != "participant" && role != "observer" {
			return m, "", fmt.Errorf("the role %.40q is neither participant nor observer", fields[2])
		}
	}
	return m, role, nil
}

// cutHost splits "host:rest" or "[host]:rest".
func cutHost(address string) (host, rest string, err error) {
	found := false
	if inner, bracketed := strings.CutPrefix(address, "["); bracketed {
		host, rest, found = strings.Cut(inner, "]:")
	} else {
		host, rest, found = strings.Cut(address, ":")
	}
	if !found || host == "" {
		return "", "", errForm
	}
	if len(host) > maxHostBytes || strings.ContainsFunc(host, notInHost) {
		return "", "", fmt.Errorf("%.40q is not a host name or an address", host)
	}
	return host, rest, nil
}

func notInHost(r rune) bool {
	alphanumeric := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
	return !alphanumeric && !strings.ContainsRune(".-_:%", r)
}

func parsePort(name, text string) (int, error) {
	port, err := strconv.ParseUint(strings.TrimSpace(text), 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("the %s port %.40q is not a number from 1 to 65535", name, text)
	}
	return int(port), nil
}

// PeerAddress is the host and quorum port, where Paddock's peers talk.
func (m Member) PeerAddress() string {
	return net.JoinHostPort(m.Host, strconv.Itoa(m.QuorumPort))
}

// Wildcard reports whether Host is 0.0.0.0 or ::, on which a server can listen
// but which no peer can dial.
func (m Member) Wildcard() bool {
	if m.Host == "" || m.Host[0] != '0' && m.Host[0] != ':' {
		return false // a leader asks at every step, and a failed parse allocates
	}
	address, err := netip.ParseAddr(m.Host)
	return err == nil && address.IsUnspecified()
}

// String is the member's line as Apache ZooKeeper prints it.
func (m Member) String() string {
	role := "participant"
	if m.Observer {
		role = "observer"
	}
	line := fmt.Sprintf("server.%d=%s:%d:%s", m.ID, m.PeerAddress(), m.ElectionPort, role)
	if m.ClientPort != 0 {
		line += ";" + net.JoinHostPort(m.ClientHost, strconv.Itoa(m.ClientPort))
	}
	return line
}
