package acl

import (
	"bytes"
	"encoding/asn1"
	"encoding/hex"
	"slices"
	"strings"
)

type nameAttribute struct {
	Type  asn1.ObjectIdentifier
	Value asn1.RawValue
}

// relativeNameSET must end in "SET": that is how encoding/asn1 knows to decode a SET.
type relativeNameSET []nameAttribute

// formatName prints a DER subject as Java's X500Principal.getName does, or
// returns "". pkix.Name cannot: it reorders attributes and has other keywords.
func formatName(der []byte) string {
	var name []relativeNameSET
	if rest, err := asn1.Unmarshal(der, &name); err != nil || len(rest) > 0 {
		return ""
	}
	var parts []string
	for _, relative := range slices.Backward(name) {
		var attributes []string
		for _, attribute := range relative {
			attributes = append(attributes, attribute.format())
		}
		parts = append(parts, strings.Join(attributes, "+"))
	}
	return strings.Join(parts, ",")
}

func (a nameAttribute) format() string {
	oid := a.Type.String()
	label := keyword(oid)
	var value string
	if _, err := asn1.Unmarshal(a.Value.FullBytes, &value); err != nil || label == oid {
		return label + "=#" + hex.EncodeToString(a.Value.FullBytes)
	}
	const blanks = " \r"
	start := len(value) - len(strings.TrimLeft(value, blanks))
	end := len(strings.TrimRight(value, blanks))
	text := []byte(label + "=")
	for i, b := range []byte(value) {
		switch {
		case b == 0:
			text = append(text, `\00`...)
		case i < start || i >= end || strings.IndexByte(`,=+<>#;"\`, b) >= 0:
			text = append(text, '\\', b)
		default:
			text = append(text, b)
		}
	}
	return string(text)
}

// keyword returns RFC 2253's name of an attribute type, or else the type itself.
func keyword(oid string) string {
	switch oid {
	case "2.5.4.3":
		return "CN"
	case "2.5.4.6":
		return "C"
	case "2.5.4.7":
		return "L"
	case "2.5.4.8":
		return "ST"
	case "2.5.4.9":
		return "STREET"
	case "2.5.4.10":
		return "O"
	case "2.5.4.11":
		return "OU"
	case "0.9.2342.19200300.100.1.1":
		return "UID"
	case "0.9.2342.19200300.100.1.25":
		return "DC"
	}
	return oid
}

// validName reports whether text has the shape of an X.500 name: type=value
// pairs, separated by commas, semicolons or plus signs that are not escaped.
func validName(text []byte) bool {
	for {
		label, value, found := bytes.Cut(text, []byte("="))
		label = bytes.TrimSpace(label)
		if !found || len(label) == 0 || bytes.ContainsFunc(label, notInLabel) {
			return false
		}
		end, quoted := 0, false
		for ; end < len(value) && (quoted || strings.IndexByte(",;+", value[end]) < 0); end++ {
			switch value[end] {
			case '\\':
				end++
			case '"':
				quoted = !quoted
			}
		}
		if end >= len(value) {
			return end == len(value) && !quoted
		}
		text = value[end+1:]
	}
}

func notInLabel(r rune) bool {
	return r != '.' && (r < '0' || r > '9') && (r < 'A' || r > 'Z') && (r < 'a' || r > 'z')
}
