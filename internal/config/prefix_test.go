package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSpellingOfSkipACLThatZooKeeperIgnoresIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "zoo.cfg")
	if err := os.WriteFile(path, []byte("dataDir=data\nclientPort=2181\nzookeeper.skipACL=yes\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, _, err := Load(path, nil, nil); err == nil || !strings.Contains(err.Error(), "zookeeper.skipACL") {
		t.Errorf("got %v", err)
	}
}
