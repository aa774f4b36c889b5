package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func loadPasted(t *testing.T, text string) (Config, error) {
	path := filepath.Join(t.TempDir(), "zoo.cfg")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	c, _, err := Load(path, nil, nil)
	return c, err
}

func TestNoBreakSpacesFromAWebPageAreSpaces(t *testing.T) {
	c, err := loadPasted(t, "dataDir\u00a0=\u00a0d\u00a0\nclientPort=2181\n4lw.commands.whitelist=ruok,\u00a0mntr\n")
	if err != nil || c.DataDir != "d" || !slices.Equal(c.FourLetterWords, []string{"mntr", "ruok", "srvr"}) {
		t.Errorf("got %q, %q, %v", c.DataDir, c.FourLetterWords, err)
	}
}

func TestCommentOrQuotesNeverNameANewFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	for key, value := range map[string]string{"dataDir": "data # the fast disk", "dataLogDir": `"log"`} {
		text := "clientPort=2181\ndataDir=d\n" + key + "=" + value
		if _, err := loadPasted(t, text); err == nil || !strings.HasPrefix(err.Error(), key+":") {
			t.Errorf("%s=%s gave %v", key, value, err)
		}
		// ZooKeeper makes a folder of that very name, and its data must still be found.
		if err := os.Mkdir(value, 0o700); err != nil {
			t.Fatal(err)
		}
		if _, err := loadPasted(t, text); err != nil {
			t.Error(err)
		}
	}
}
