package sim

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// patch is a planted fault: a description, a line that begins with "Symptom: ", and a unified diff.
type patch struct {
	name    string
	symptom string // a regular expression for the simulator's complaint
	hunks   []hunk
}

// hunk replaces whole lines that occur once in a file. Line numbers are ignored, so other edits do not break it.
type hunk struct{ file, old, new string }

func readPatches(t *testing.T) []patch {
	names, err := filepath.Glob("testdata/planted/*.patch")
	if err != nil || len(names) == 0 {
		t.Fatalf("there are no planted faults: %v", err)
	}
	var patches []patch
	for _, name := range names {
		p := parsePatch(readText(t, name))
		if p.symptom == "" || len(p.hunks) == 0 {
			t.Fatalf("%s needs a symptom and a hunk", name)
		}
		p.name = strings.TrimSuffix(filepath.Base(name), ".patch")
		patches = append(patches, p)
	}
	return patches
}

func parsePatch(text string) (p patch) {
	var file string
	for line := range strings.Lines(text) {
		switch {
		case strings.HasPrefix(line, "Symptom: "):
			p.symptom = strings.TrimSpace(strings.TrimPrefix(line, "Symptom: "))
		case strings.HasPrefix(line, "--- a/"):
		case strings.HasPrefix(line, "+++ b/"):
			file = strings.TrimSpace(strings.TrimPrefix(line, "+++ b/"))
		case strings.HasPrefix(line, "@@"):
			p.hunks = append(p.hunks, hunk{file: file, old: "\n", new: "\n"})
		case len(p.hunks) > 0:
			p.hunks[len(p.hunks)-1].add(line)
		}
	}
	return p
}

func (h *hunk) add(line string) {
	mark, text := line[0], line[1:]
	if mark == ' ' || mark == '-' {
		h.old += text
	}
	if mark == ' ' || mark == '+' {
		h.new += text
	}
}

// apply returns the new text of the files that p changes, by absolute path.
func (p patch) apply(t *testing.T) map[string]string {
	files := map[string]string{}
	for _, h := range p.hunks {
		name, err := filepath.Abs(filepath.Join("..", "..", h.file))
		if err != nil {
			t.Fatal(err)
		}
		if files[name] == "" {
			files[name] = readText(t, name)
		}
		if n := strings.Count(files[name], h.old); n != 1 {
			t.Fatalf("%s.patch no longer applies: %s has these lines %d times, not once:%s", p.name, h.file, n, h.old)
		}
		files[name] = strings.Replace(files[name], h.old, h.new, 1)
	}
	return files
}

func readText(t *testing.T, name string) string {
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
