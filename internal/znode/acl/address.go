package acl

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"strconv"
	"strings"
	"unsafe"
)

// FromAddress returns the identities of a new connection: its ip, as Java prints it.
func FromAddress(address netip.Addr) Identities {
	if !address.IsValid() {
		return nil
	}
	address = address.Unmap()
	text := address.String()
	if address.Is6() {
		raw := address.As16()
		groups := make([]string, 8)
		for i := range groups {
			groups[i] = strconv.FormatUint(uint64(binary.BigEndian.Uint16(raw[2*i:])), 16)
		}
		text = strings.Join(groups, ":")
	}
	who, _ := Identities(nil).With(schemeIP, text)
	return who
}

func addressMatches(id, pattern []byte) bool {
	prefix, validPrefix := parsePrefix(pattern)
	address, validAddress := parseAddress(id)
	return validPrefix && validAddress && prefix.Contains(address)
}

// parsePrefix reads an address with an optional "/bits".
func parsePrefix(text []byte) (netip.Prefix, bool) {
	text, bitsText, hasBits := bytes.Cut(text, []byte("/"))
	address, valid := parseAddress(text)
	bits := address.BitLen()
	if valid && hasBits {
		bits, valid = parseDecimal(bitsText, bits)
	}
	return netip.PrefixFrom(address, bits), valid
}

func parseAddress(text []byte) (netip.Addr, bool) {
	if bytes.IndexByte(text, ':') >= 0 {
		// A copy would allocate on every check; nothing keeps the string.
		address, err := netip.ParseAddr(unsafe.String(unsafe.SliceData(text), len(text)))
		return address, err == nil && address.Zone() == ""
	}
	// Unlike netip, ZooKeeper takes leading zeros, so stored ACLs may have them.
	var octets [4]byte
	for i := range octets {
		field, rest, more := bytes.Cut(text, []byte("."))
		octet, valid := parseDecimal(field, 255)
		if !valid || more != (i < 3) {
			return netip.Addr{}, false
		}
		octets[i] = byte(octet)
		text = rest
	}
	return netip.AddrFrom4(octets), true
}

func parseDecimal(text []byte, limit int) (int, bool) {
	n := 0
	for _, digit := range text {
		n = n*10 + int(digit-'0')
		if digit < '0' || digit > '9' || n > limit {
			return 0, false
		}
	}
	return n, len(text) > 0
}
