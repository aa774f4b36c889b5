package dump

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"reflect"
	"testing"

	"github.com/paddock/paddock/internal/testkit/fuzztest"
	"github.com/paddock/paddock/wire"
)

func readAll(text []byte) (header Header, nodes []Node, err error) {
	r, err := NewReader(bytes.NewReader(text))
	if err != nil {
		return Header{}, nil, err
	}
	for {
		n, err := r.Next()
		if errors.Is(err, io.EOF) {
			return r.Header, nodes, nil
		} else if err != nil {
			return Header{}, nil, err
		}
		nodes = append(nodes, n)
	}
}

// FuzzReader checks that a dump that is accepted stays within its root, and reads the same when written again.
func FuzzReader(f *testing.F) {
	sample, err := os.ReadFile("../../testdata/v1.dump")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(sample)
	f.Add(append([]byte("\ufeff"), bytes.ReplaceAll(sample, []byte("\n"), []byte("\r\n\r\n"))...))
	f.Add([]byte("\xff\xfe{\x00}\x00"))
	f.Add([]byte(`{"format":"paddock-dump","version":1,"root":"/"}
{"path":"/","dataBase64":"","acl":[{"perms":""}]}
{"end":true}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		fuzztest.LimitAllocation(t, len(text))
		header, nodes, err := readAll(text)
		if checked := Check(bytes.NewReader(text)); (checked == nil) != (err == nil) {
			t.Fatalf("reading gave %v, and checking %v", err, checked)
		}
		if err != nil {
			return
		}
		var rewritten bytes.Buffer
		encoder := json.NewEncoder(&rewritten)
		err = encoder.Encode(header)
		for _, n := range nodes {
			if !wire.ValidPath([]byte(n.Path)) || !wire.IsWithin([]byte(n.Path), []byte(header.Root)) {
				t.Fatalf("%q was accepted below %q", n.Path, header.Root)
			}
			described, nodeErr := NewNode(n.Path, n.data(), n.acl())
			if !reflect.DeepEqual(described.data(), n.data()) || !reflect.DeepEqual(described.ACL, n.ACL) {
				t.Fatalf("%+v would be dumped as %+v (%v)", n, described, nodeErr)
			}
			err = errors.Join(err, encoder.Encode(n))
		}
		err = errors.Join(err, encoder.Encode(Trailer{End: true, Nodes: new(len(nodes))}))
		headerAgain, nodesAgain, readErr := readAll(rewritten.Bytes())
		if err != nil || readErr != nil || headerAgain != header || !reflect.DeepEqual(nodesAgain, nodes) {
			t.Fatalf("it was written again as %s (%v, %v)", &rewritten, err, readErr)
		}
	})
}
