//go:build compat

package server_test

import (
	"encoding/json"
	"maps"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-zookeeper/zk"

	"github.com/paddock/paddock/internal/testkit/apachetest"
	"github.com/paddock/paddock/internal/testkit/processtest"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
)

// lineShapes returns the distinct lines of an answer, with the values that vary replaced.
func lineShapes(answer string) []string {
	varying := regexp.MustCompile(`version: .*|Dir=.*|lop=\w+|0x[0-9a-f]+|-?\d+(\.\d+)?`)
	// Apache lists the asking connection too, which has no session.
	answer = regexp.MustCompile(`(?m)^ /.*\[0\].*\n`).ReplaceAllString(answer, "")
	return slices.Compact(strings.Split(varying.ReplaceAllString(answer, "#"), "\n"))
}

// jsonShapes adds the path and the type of every value to shapes. Keys that are data become "*".
func jsonShapes(shapes map[string]bool, path string, value json.RawMessage) {
	var object map[string]json.RawMessage
	var items []json.RawMessage
	switch {
	case value[0] == '{' && json.Unmarshal(value, &object) == nil:
		for key, inner := range object {
			jsonShapes(shapes, path+"."+regexp.MustCompile(`^[-/\d].*`).ReplaceAllString(key, "*"), inner)
		}
	case value[0] == '[' && json.Unmarshal(value, &items) == nil:
		for _, item := range items {
			jsonShapes(shapes, path+"[]", item)
		}
	default:
		kind := map[byte]string{'"': "text", 't': "bool", 'f': "bool", 'n': "null"}[value[0]]
		shapes[strings.TrimSpace(path+" "+kind)] = true
	}
}

func TestMonitoringHasApachesShapes(t *testing.T) {
	apacheAdmin := processtest.FreeAddr(t)
	_, port, _ := net.SplitHostPort(apacheAdmin)
	apache := apachetest.Start(t, apachetest.Options{
		Config:    []string{"admin.enableServer=true", "admin.serverAddress=127.0.0.1", "admin.serverPort=" + port},
		ClassPath: apachetest.ClassPath, // another may lack Jetty
		// Debian leaves this jar, which the admin server needs, off the class path.
		JavaFlags: []string{"-Xbootclasspath/a:/usr/share/java/servlet-api.jar"},
	})
	servertest.Eventually(t, "Apache's admin port", func() bool {
		socket, err := net.Dial("tcp", apacheAdmin)
		return err == nil && socket.Close() == nil
	})
	s := servertest.Start(t, server.Config{AdminAddress: anyLoopbackPort, FourLetterWords: []string{"*"}})
	watchingSession(t, apache.Address)
	watchingSession(t, s.Addr())

	for _, word := range strings.Fields("ruok isro srvr stat cons conf wchs wchc wchp dirs gtmk") {
		if got, want := lineShapes(sayWord(t, s.Addr(), word)), lineShapes(sayWord(t, apache.Address, word)); !slices.Equal(got, want) {
			t.Errorf("%s:\n got %q\nwant %q", word, got, want)
		}
	}
	if _, ok := zk.FLWSrvr([]string{s.Addr()}, servertest.Patience); !ok {
		t.Error("go-zookeeper cannot parse srvr")
	}
	if _, ok := zk.FLWCons([]string{s.Addr()}, servertest.Patience); !ok {
		t.Error("go-zookeeper cannot parse cons")
	}

	// These are the differences that docs/monitoring.md lists.
	different := regexp.MustCompile(`client_response|fsync_threshold|provider_null|non_mtls|expiry_time_to|session_id_to_timeout`)
	for _, name := range strings.Fields("conf cons dirs dump gtmk isro lead lsnp obsr ruok srvr stat voting_view wchc wchp wchs stmk nonesuch crst srst") {
		var shapes [2][]string
		for i, address := range []string{s.AdminAddr(), apacheAdmin} {
			answer := callAdmin(t, http.MethodGet, address, "/commands/"+name, "")
			found := map[string]bool{}
			expectAnswer(t, answer, http.StatusOK)
			jsonShapes(found, "", json.RawMessage(answer.body))
			shapes[i] = slices.DeleteFunc(slices.Sorted(maps.Keys(found)), different.MatchString)
		}
		if !slices.Equal(shapes[0], shapes[1]) {
			t.Errorf("/commands/%s:\n got %q\nwant %q", name, shapes[0], shapes[1])
		}
	}
}
