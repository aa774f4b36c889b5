package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	krb "github.com/paddock/paddock/internal/kerberos"
)

// cachePath finds the credential cache as kinit does.
func cachePath(given string, profile *krb.Profile) (string, error) {
	pattern := cmp.Or(profile.Value("libdefaults", "default_ccache_name"), "/tmp/krb5cc_%{uid}")
	uid := strconv.Itoa(os.Getuid())
	byProfile := strings.NewReplacer("%{uid}", uid, "%{euid}", uid, "%{TEMP}", os.TempDir()).Replace(pattern)
	name := cmp.Or(given, os.Getenv("KRB5CCNAME"), byProfile)
	kind, path, hasKind := strings.Cut(name, ":")
	switch {
	case !hasKind || strings.Contains(kind, "/"):
		return name, nil
	case kind == "FILE":
		return path, nil
	}
	const remedy = "set KRB5CCNAME=FILE:/some/path, and run kinit again"
	return "", fmt.Errorf("the credential cache %.200q is not a file; %s", name, remedy)
}

// loadCache returns a cache's owner, who must be wanted unless that is zero, and the tickets by their service.
func loadCache(path string, wanted krb.Principal) (owner krb.Principal, _ map[krb.Principal]krb.Ticket, err error) {
	content, err := krb.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return owner, nil, fmt.Errorf("there is no credential cache %s; run kinit, or use a keytab", path)
	}
	if err != nil {
		return owner, nil, err
	}
	owner, tickets, err := parseCache(content)
	if err != nil {
		return owner, nil, fmt.Errorf("the credential cache %s: %w", path, err)
	}
	if wanted != (krb.Principal{}) && owner != wanted {
		return owner, nil, fmt.Errorf("%s holds the tickets of %.200q, not of %.200q", path, owner, wanted)
	}
	return owner, tickets, nil
}
