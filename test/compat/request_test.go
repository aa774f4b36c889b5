package compat

import (
	"crypto/sha1"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
)

type request struct {
	op        int
	body      jute
	about     string
	path      string
	flags     int       // of a create
	ops       []request // of a multi
	writesAgo int       // the relative zxid of setWatches, which each side fills in
	closes    bool      // the server hangs up after its reply
	asIn38    int       // for checkWatches and removeWatches: the type that 3.8 knows this one by
}

func (r request) isWrite() bool {
	return slices.Contains([]int{opCreate, opCreate2, opCreateContainer, opCreateTTL, opDelete, opSetData, opSetACL, opMulti, opReconfig, opClose}, r.op)
}

func (r request) String() string { return fmt.Sprintf("op %d %q %s %v", r.op, r.path, r.about, r.ops) }

type hello struct {
	timeout                                        int
	fresh, readOnlyByte, wrongPassword, fromFuture bool
}

func digestID(credential string) string {
	user, _, _ := strings.Cut(credential, ":")
	sum := sha1.Sum([]byte(credential))
	return user + ":" + base64.StdEncoding.EncodeToString(sum[:])
}

const superCredential = "root:key"

func openACL() []aclEntry { return []aclEntry{{31, "world", "anyone"}} }

func create(op int, path, data string, acl []aclEntry, flags int) request {
	return request{op: op, path: path, flags: flags, body: jute{}.text(path).text(data).acl(acl).int(flags), about: fmt.Sprintf("%.9q %v flags %d", data, acl, flags)}
}

func setData(path, data string, version int) request {
	return request{op: opSetData, path: path, body: jute{}.text(path).text(data).int(version), about: fmt.Sprintf("%.9q version %d", data, version)}
}

func setACL(path string, acl []aclEntry, version int) request {
	return request{op: opSetACL, path: path, body: jute{}.text(path).acl(acl).int(version), about: fmt.Sprint(acl, version)}
}

func withNumber(op int, path string, n int) request {
	return request{op: op, path: path, body: jute{}.text(path).int(n), about: fmt.Sprint(n)}
}

func withWatch(op int, path string, watch bool) request {
	return request{op: op, path: path, body: jute{}.text(path).bool(watch), about: fmt.Sprint("watch ", watch)}
}

func withPath(op int, path string) request {
	return request{op: op, path: path, body: jute{}.text(path)}
}

func auth(scheme, credential string) request {
	return request{op: opAuth, body: jute{}.int(0).text(scheme).text(credential), about: scheme + " " + credential}
}

func multi(op int, entries ...request) request {
	var body jute
	for _, e := range entries {
		body = append(body.int(e.op).bool(false).int(-1), e.body...)
	}
	return request{op: op, ops: entries, body: body.int(-1).bool(true).int(-1)}
}

const (
	persistent = iota
	recursive
	oneShot
)
