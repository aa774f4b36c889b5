package kerberos

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Mapping turns a principal into the id that ACLs name, as ZooKeeper does.
type Mapping struct {
	Rules                   Rules
	DefaultRealm            string
	RemoveHost, RemoveRealm bool
}

// ID returns p's id. A principal that no rule shortens keeps its whole name,
// so one from another realm never passes for a local one.
func (m Mapping) ID(p Principal) string {
	id := m.Rules.shortName(p, m.DefaultRealm)
	if id == "" || strings.ContainsAny(id, "/@") {
		return p.String()
	}
	if p.Host != "" && !m.RemoveHost {
		id += "/" + p.Host
	}
	if !m.RemoveRealm {
		id += "@" + p.Realm
	}
	return id
}

// Rules are those of security.auth_to_local. The first that applies gives a principal's short name.
type Rules []rule

// rule is DEFAULT, or RULE:[components:format](match)s/from/to/g, of which only the brackets are needed.
type rule struct {
	isDefault   bool
	components  int
	format      []formatPart
	match, from *regexp.Regexp // nil if left out
	to          string         // a template for from.Expand
	isGlobal    bool
}

// formatPart is some text, and then a part of the principal: 0 is the realm, and -1 is none.
type formatPart struct {
	text  string
	index int
}

// ParseRules reads rules, which white space may separate.
func ParseRules(text string) (Rules, error) {
	syntax := regexp.MustCompile(`^(?:DEFAULT|RULE:\[(\d+):([^\]]*)\](\([^)]*\))?(?:(s)/([^/]*)/([^/]*)/(g)?)?)`)
	var rules Rules
	for rest := strings.TrimSpace(text); rest != ""; {
		groups := syntax.FindStringSubmatch(rest)
		if groups == nil {
			return nil, fmt.Errorf("%.120q is neither DEFAULT nor RULE:[n:format](regex)s/from/to/g", rest)
		}
		r, err := newRule(groups)
		if err != nil {
			return nil, fmt.Errorf("%.120q: %w", groups[0], err)
		}
		rules = append(rules, r)
		rest = strings.TrimSpace(rest[len(groups[0]):])
	}
	return rules, nil
}

func newRule(groups []string) (r rule, err error) {
	if groups[0] == "DEFAULT" {
		return rule{isDefault: true}, nil
	}
	r.components, err = strconv.Atoi(groups[1])
	if err != nil {
		return r, err
	}
	r.format, err = parseFormat(groups[2], r.components)
	if err != nil {
		return r, err
	}
	if match := groups[3]; match != "" {
		r.match, err = regexp.Compile("^" + match + "$")
	}
	if err != nil || groups[4] == "" {
		return r, err
	}
	r.from, err = regexp.Compile(groups[5])
	if err != nil {
		return r, err
	}
	r.isGlobal = groups[7] != ""
	r.to, err = parseReplacement(groups[6], r.from.NumSubexp())
	return r, err
}

func parseFormat(format string, components int) (parts []formatPart, err error) {
	for {
		text, after, found := strings.Cut(format, "$")
		if !found {
			return append(parts, formatPart{text, -1}), nil
		}
		format = strings.TrimLeft(after, "0123456789")
		index, err := strconv.Atoi(after[:len(after)-len(format)])
		if err != nil || index > components {
			return nil, fmt.Errorf("a $ in the format needs a number from 0 to %d", components)
		}
		parts = append(parts, formatPart{text, index})
	}
}

// parseReplacement translates Java's syntax, in which $1x is group 1 and an x, and a backslash quotes.
func parseReplacement(java string, groups int) (template string, err error) {
	special := regexp.MustCompile(`\\.|\$\d?`)
	template = special.ReplaceAllStringFunc(java, func(found string) string {
		if found[0] == '\\' {
			return strings.ReplaceAll(found[1:], "$", "$$")
		}
		if len(found) == 1 || int(found[1]-'0') > groups {
			err = fmt.Errorf("a $ in the replacement needs a number from 0 to %d", groups)
		}
		return "${" + found[1:] + "}"
	})
	return template, err
}

func (rules Rules) shortName(p Principal, defaultRealm string) string {
	parts := append([]string{p.Realm}, p.components()...)
	for _, r := range rules {
		if r.isDefault && p.Realm == defaultRealm {
			return p.Name
		}
		if r.components != len(parts)-1 {
			continue
		}
		if name := r.fill(parts); r.match == nil || r.match.MatchString(name) {
			return r.substitute(name)
		}
	}
	return ""
}

func (r rule) fill(parts []string) (name string) {
	for _, part := range r.format {
		name += part.text
		if part.index >= 0 {
			name += parts[part.index]
		}
	}
	return name
}

func (r rule) substitute(name string) string {
	if r.from == nil {
		return name
	}
	if r.isGlobal {
		return r.from.ReplaceAllString(name, r.to)
	}
	first := r.from.FindStringSubmatchIndex(name)
	if first == nil {
		return name
	}
	return name[:first[0]] + string(r.from.ExpandString(nil, r.to, name, first)) + name[first[1]:]
}
