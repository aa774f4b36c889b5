package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/ensemble/member"
)

func TestRewrittenFilesLoadAndKeepAllElse(t *testing.T) {
	const old = "server.1=0.0.0.0:1:2;3\nserver.2=b:1:2:observer;3\n"
	set, err := member.Set{Version: 0x200000005}.Reconfigure(nil, nil, []byte("server.1=a:1:2;127.0.0.2:4,server.2=b:1:2;3"), 1)
	if err != nil {
		t.Fatal(err)
	}
	own := set.Members[0]
	own.Host = "0.0.0.0"
	want := []string{own.String(), set.Members[1].String()}
	for name, c := range map[string]struct {
		text      string
		overrides map[string]string
		file      string // in which the lines end up, or empty if they are left
	}{
		"plain":           {text: "# é\r\n clientPort : 3\r\ndynamicConfigFile = DYNAMIC\r\n", file: "zoo.cfg.dynamic.200000005"},
		"byte-order mark": {text: "\ufeffdynamicConfigFile=DYNAMIC\n# é\r\n", file: "zoo.cfg.dynamic.200000005"},
		"continued line":  {text: "# é\r\ndynamicConfigFile=\\\n  DYNAMIC\n", file: "members"},
		"named by a flag": {text: "# é\r\n", overrides: map[string]string{"dynamicConfigFile": "DYNAMIC"}, file: "members"},
		"fixed port":      {text: "# é\r\nclientPort=3\ndynamicConfigFile=\\\n  DYNAMIC\n"},
		"port by a flag":  {text: "# é\r\ndynamicConfigFile=DYNAMIC\n", overrides: map[string]string{"clientPort": "3"}},
		"host by a flag":  {text: "# é\r\ndynamicConfigFile=DYNAMIC\n", overrides: map[string]string{"clientPortAddress": "127.0.0.1"}},
		"any by a flag":   {text: "# é\r\ndynamicConfigFile=DYNAMIC\n", overrides: map[string]string{"clientPortAddress": "0.0.0.0"}, file: "zoo.cfg.dynamic.200000005"},
	} {
		dir := t.TempDir()
		dynamic := writeFile(t, dir, "members", old)
		static := writeFile(t, dir, "zoo.cfg", strings.ReplaceAll(c.text, "DYNAMIC", dynamic)+"myid=1\ndataDir="+dir)
		if c.overrides["dynamicConfigFile"] != "" {
			c.overrides["dynamicConfigFile"] = dynamic
		}
		before, _, err := Load(static, c.overrides, nil)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		files := MemberFiles{Static: before.ConfigFile, Dynamic: before.DynamicConfigFile}
		failure := files.Rewrite(set, own)
		after, _, err := Load(static, c.overrides, nil)
		text, _ := os.ReadFile(static)
		switch {
		case err != nil || !strings.Contains(string(text), "# é\r\n"):
			t.Errorf("%s: %v, with the file %q", name, err, text)
		case c.file == "" && (failure == nil || !slices.Equal(after.Members, before.Members)):
			t.Errorf("%s: the lines became %q", name, after.Members)
		case c.file != "" && (failure != nil || !slices.Equal(after.Members, want) || filepath.Base(after.DynamicConfigFile) != c.file):
			t.Errorf("%s: %q in %s, %v", name, after.Members, after.DynamicConfigFile, failure)
		}
	}
}

// checkEdit holds that giving clientPort a value in any text changes no other line.
func checkEdit(t *testing.T, text, value string) {
	edited := withValues([]byte(text), map[string]string{"clientPort": value})
	before := strings.Split(text, "\n")
	after := strings.Split(string(edited), "\n")
	if len(after) != len(before) {
		t.Fatalf("%q became %q", text, edited)
	}
	for i, line := range before {
		if after[i] != line && !strings.Contains(line, "clientPort") {
			t.Fatalf("the line %q became %q", line, after[i])
		}
	}
}
