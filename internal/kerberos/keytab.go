package kerberos

import (
	"bytes"
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/types"
)

// Ciphers returns the encryption types that are supported, best first.
func Ciphers() []int32 {
	return []int32{
		etypeID.AES256_CTS_HMAC_SHA1_96, etypeID.AES256_CTS_HMAC_SHA384_192,
		etypeID.AES128_CTS_HMAC_SHA1_96, etypeID.AES128_CTS_HMAC_SHA256_128,
	}
}

func checkCipher(what string, cipher int32) error {
	if !slices.Contains(Ciphers(), cipher) {
		return fmt.Errorf("%s has encryption type %d, and only AES (17 to 20) is supported", what, cipher)
	}
	return nil
}

// Key is an entry of a keytab.
type Key struct {
	types.EncryptionKey
	Version int
}

// Keys holds the AES keys of a keytab's principals, newest first.
type Keys map[Principal][]Key

// ParseKeytab reads the content of the file at path.
func ParseKeytab(path string, content []byte) (keys Keys, err error) {
	defer Recover("the keytab "+path, &err)
	var table keytab.Keytab
	if table.Unmarshal(content) != nil { // its error would quote the keys
		return nil, fmt.Errorf("%s is not a keytab, or is cut short", path)
	}
	keys = Keys{}
	for _, entry := range table.Entries {
		owner, err := NewPrincipal(entry.Principal.Components, entry.Principal.Realm)
		if err == nil && slices.Contains(Ciphers(), entry.Key.KeyType) {
			keys[owner] = append(keys[owner], Key{entry.Key, int(entry.KVNO)})
		}
	}
	if len(keys) == 0 {
		return nil, fmt.Errorf("%s has no AES key, and older kinds are not supported", path)
	}
	for _, versions := range keys {
		slices.SortStableFunc(versions, func(a, b Key) int { return cmp.Compare(b.Version, a.Version) })
	}
	return keys, nil
}

// String lists the principals, and no key.
func (k Keys) String() string {
	var names []string
	for owner := range k {
		names = append(names, owner.String())
	}
	slices.Sort(names)
	return fmt.Sprintf("%.400q", strings.Join(names, ", "))
}

// serviceKeytab is a server's keytab. It is read for each ticket, since a KDC
// issues tickets under a new key from the moment that the file has it.
type serviceKeytab struct {
	path    string
	service Principal // zero: all in the file
	log     *slog.Logger

	mu      sync.Mutex
	content []byte // from which keys came
	keys    Keys
	trouble string // the failure last logged
}

// current returns the keys in the file, or the last good ones.
func (k *serviceKeytab) current() Keys {
	k.mu.Lock()
	defer k.mu.Unlock()
	changed, err := k.load()
	if changed {
		k.log.Info("loaded a renewed keytab", "file", k.path)
	}
	if err == nil {
		k.trouble = ""
	} else if err.Error() != k.trouble {
		k.trouble = err.Error()
		k.log.Warn("the keytab cannot be used, so its earlier keys stay", "error", err)
	}
	return k.keys
}

func (k *serviceKeytab) load() (changed bool, err error) {
	content, err := ReadFile(k.path)
	if err != nil || k.keys != nil && bytes.Equal(content, k.content) {
		return false, err
	}
	keys, err := ParseKeytab(k.path, content)
	if err != nil {
		return false, err
	}
	if k.service != (Principal{}) {
		if keys[k.service] == nil {
			return false, fmt.Errorf("%s has no AES key of %.200q, only of %v", k.path, k.service, keys)
		}
		keys = Keys{k.service: keys[k.service]}
	}
	k.content = content
	k.keys = keys
	return true, nil
}
