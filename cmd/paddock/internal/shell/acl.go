package shell

import (
	"context"
	"fmt"
	"strings"

	"github.com/paddock/paddock/client"
)

// permLetters has the permissions in the order of their bits.
const permLetters = "rwcda"

// parseACL reads entries of the form scheme:id:perms. Commas separate entries
// too, except in an x509 one, whose id has commas of its own.
func parseACL(arguments []string) (acl []client.ACL, err error) {
	for _, argument := range arguments {
		entries := []string{argument}
		if !strings.HasPrefix(argument, "x509:") {
			entries = strings.Split(argument, ",")
		}
		for _, text := range entries {
			first, last := strings.Index(text, ":"), strings.LastIndex(text, ":")
			if first <= 0 || first == last {
				return nil, Usagef("ACL entry %.100q is not scheme:id:perms, such as world:anyone:r", text)
			}
			entry := client.ACL{Scheme: text[:first], ID: text[first+1 : last]}
			for _, letter := range text[last+1:] {
				bit := strings.IndexRune(permLetters, letter)
				if bit < 0 {
					const format = "an ACL entry for %.40q has the permission %q, which is none of c, d, r, w and a"
					return nil, Usagef(format, entry.Scheme, letter)
				}
				entry.Perms |= 1 << bit
			}
			acl = append(acl, entry)
		}
	}
	return acl, nil
}

func formatPerms(perms client.Perm) (letters string) {
	for _, letter := range "cdrwa" {
		if perms&(1<<strings.IndexRune(permLetters, letter)) != 0 {
			letters += string(letter)
		}
	}
	return letters
}

// GetACL prints a node's ACL, in the form that SetACL takes.
func (s *Session) GetACL(ctx context.Context, path string) error {
	type jsonEntry struct {
		Scheme string `json:"scheme"`
		ID     string `json:"id"`
		Perms  string `json:"perms"`
	}
	return s.on(ctx, path, func(c *call) error {
		node, err := c.GetACL(c.ctx, path)
		if err != nil {
			return err
		}
		entries := make([]jsonEntry, len(node.ACL))
		for i, entry := range node.ACL {
			entries[i] = jsonEntry{entry.Scheme, entry.ID, formatPerms(entry.Perms)}
		}
		if s.JSON {
			return WriteJSON(c.out, entries)
		}
		for _, entry := range entries {
			fmt.Fprintln(c.out, Escape(entry.Scheme+":"+entry.ID+":"+entry.Perms))
		}
		return nil
	})
}

// SetACL replaces a node's ACL.
func (s *Session) SetACL(ctx context.Context, path string, entries []string, version int32) error {
	acl, err := parseACL(entries)
	if err != nil {
		return err
	}
	return s.on(ctx, path, func(c *call) error {
		stat, err := c.SetACL(c.ctx, path, acl, version)
		if err != nil || !s.JSON {
			return err
		}
		return WriteJSON(c.out, newJSONNode(path, &stat))
	})
}
