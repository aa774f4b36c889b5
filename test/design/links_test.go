package design

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var (
	codeBlock   = regexp.MustCompile("(?s)```.*?```")
	link        = regexp.MustCompile("`[^`]*`|" + `\]\(([^):\s]+)\)`) // not in code, and not a URL
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

// matches returns the first group of each match in a page, outside its code blocks.
func matches(root fs.FS, page string, pattern *regexp.Regexp) (found []string) {
	text, _ := fs.ReadFile(root, page) // a page that cannot be read has no headings, which its links then show
	for _, match := range pattern.FindAllSubmatch(codeBlock.ReplaceAll(text, nil), -1) {
		if match[1] != nil {
			found = append(found, string(match[1]))
		}
	}
	return found
}

func anchorOf(title string) string {
	return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title), ""), " ", "-")
}

func brokenLinks(root fs.FS, page string) (complaints []string) {
	for _, destination := range matches(root, page, link) {
		name, anchor, _ := strings.Cut(destination, "#")
		file := page
		if name != "" {
			file = path.Join(path.Dir(page), name)
		}
		named := func(title string) bool { return anchorOf(title) == anchor }
		if _, err := fs.Stat(root, file); err != nil {
			complaints = append(complaints, fmt.Sprintf("%s: %s names no file", page, destination))
		} else if anchor != "" && !slices.ContainsFunc(matches(root, file, heading), named) {
			complaints = append(complaints, fmt.Sprintf("%s: %s names no heading", page, destination))
		}
	}
	return complaints
}

func TestLinksOfTheManualLeadSomewhere(t *testing.T) {
	root := os.DirFS("../..")
	pages, err := fs.Glob(root, "docs/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("found %d pages: %v", len(pages), err)
	}
	for _, page := range append(pages, "README.md", "CONTRIBUTING.md") {
		report(t, brokenLinks(root, page))
	}
}

func TestLinkCheckCanFail(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"[a](../b.md#is-memorylimit-set) [b](https://example.com/c.md)", ""},
		{"# Here\n[a](#here) `[b](code)`", ""},
		{"[a](b.md)", "no file"},
		{"[a](../b.md#comment)", "no heading"},
	} {
		root := fstest.MapFS{
			"docs/a.md": {Data: []byte(c.text)},
			"b.md":      {Data: []byte("## Is `memoryLimit` set?\n```sh\n# comment\n```\n")},
		}
		expectComplaint(t, c.text, brokenLinks(root, "docs/a.md"), c.want)
	}
}
