//go:build compat

package compat

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/testkit/processtest"
	"github.com/paddock/paddock/internal/testkit/servertest"
)

// The servers are in homeRealm, which trusts friendRealm.
const (
	homeRealm   = "HOME.TEST"
	friendRealm = "FRIEND.TEST"
)

// kdc is MIT's KDC for both realms, on loopback, with all of its files in one folder.
type kdc struct {
	t            *testing.T
	dir, address string
	conf         string
}

func startKDC(t *testing.T) *kdc {
	k := &kdc{t: t, dir: t.TempDir(), address: processtest.FreeAddr(t)}
	k.conf = k.writeConf(homeRealm, "")
	for _, realm := range []string{homeRealm, friendRealm} {
		k.run("/usr/sbin/kdb5_util", "-r", realm, "-P", "master", "create", "-s")
		k.admin(realm, "addprinc -pw trust krbtgt/"+homeRealm+"@"+friendRealm)
	}
	p := launch(t, k.command("/usr/sbin/krb5kdc", "-n", "-r", homeRealm, "-r", friendRealm)...)
	p.expect("starting")
	servertest.Eventually(t, "the KDC listens", func() bool {
		conn, err := net.Dial("tcp", k.address)
		return err == nil && conn.Close() == nil
	})
	return k
}

// writeConf returns a krb5.conf in which localhost belongs to a realm, with one more default.
func (k *kdc) writeConf(realmOfLocalhost, line string) string {
	text := fmt.Sprintf(`[libdefaults]
default_realm = %s
dns_lookup_kdc = false
dns_lookup_realm = false
dns_canonicalize_hostname = false
rdns = false
qualify_shortname = ""
%s
[domain_realm]
localhost = %s
[logging]
default = FILE:%s/log
[realms]
`, homeRealm, line, realmOfLocalhost, k.dir)
	for _, realm := range []string{homeRealm, friendRealm} {
		text += fmt.Sprintf(`%[1]s = {
kdc = %[2]s
kdc_listen = %[2]s
kdc_tcp_listen = %[2]s
database_name = %[3]s/%[1]s.db
key_stash_file = %[3]s/%[1]s.stash
}
`, realm, k.address, k.dir)
	}
	return k.write(text)
}

func (k *kdc) write(text string) string {
	path := filepath.Join(k.t.TempDir(), "file")
	must(k.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (k *kdc) command(words ...string) []string {
	return append([]string{"env", "KRB5_CONFIG=" + k.conf, "KRB5_KDC_PROFILE=" + k.conf}, words...)
}

func (k *kdc) run(words ...string) {
	k.t.Helper()
	command := k.command(words...)
	if out, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
		k.t.Fatalf("%s: %v\n%s", words, err, out)
	}
}

func (k *kdc) admin(realm, query string) {
	k.t.Helper()
	k.run(append([]string{"/usr/sbin/kadmin.local", "-r", realm}, strings.Fields(query)...)...)
}

// account is a principal with its keytab.
type account struct{ principal, keytab string }

// add makes a principal whose only key has the given cipher.
func (k *kdc) add(principal, cipher string) account {
	a := account{principal, filepath.Join(k.t.TempDir(), "keytab")}
	_, realm, _ := strings.Cut(principal, "@")
	k.admin(realm, "addprinc -randkey +requires_preauth "+principal)
	k.rekey(a, cipher)
	return a
}

// rekey adds a new key to the keytab. Tickets for the principal then have session keys of that cipher.
func (k *kdc) rekey(a account, cipher string) {
	_, realm, _ := strings.Cut(a.principal, "@")
	k.admin(realm, fmt.Sprintf("ktadd -k %s -e %s:normal %s", a.keytab, cipher, a.principal))
}

// kinit returns a new credential cache.
func (k *kdc) kinit(a account, flags ...string) string {
	cache := filepath.Join(k.t.TempDir(), "cache")
	k.run(append(append([]string{"kinit", "-k", "-t", a.keytab, "-c", cache}, flags...), a.principal)...)
	return cache
}

// jaas returns the setting that names a JAAS file with one section.
func (k *kdc) jaas(section string, a account) string {
	return "java.security.auth.login.config=" + k.write(fmt.Sprintf(`%s {
  com.sun.security.auth.module.Krb5LoginModule required
  useKeyTab=true keyTab=%q storeKey=true useTicketCache=false principal=%q;
};`, section, a.keytab, a.principal))
}
