// Package buildinfo says which build is running. A release sets its fields with
//
//	-ldflags "-X github.com/paddock/paddock/internal/buildinfo.version=1.2.3"
//
// and likewise commit and date (RFC 3339). Otherwise the commit and the date are
// those that the Go toolchain recorded.
package buildinfo

import (
	"cmp"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"time"
)

// Only the linker writes these.
var version, commit, date string

// Info describes a build.
type Info struct {
	Version  string    `json:"version"`
	Commit   string    `json:"commit,omitempty"`
	Modified bool      `json:"modified,omitempty"` // the checkout had uncommitted changes
	Date     time.Time `json:"date"`
	Go       string    `json:"go"`
	Platform string    `json:"platform"`
}

// Read describes this build. Where no date was recorded, it is that of the executable file.
func Read() Info {
	recorded := map[string]string{}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, s := range build.Settings {
			recorded[s.Key] = s.Value
		}
	}
	built, err := time.Parse(time.RFC3339, cmp.Or(date, recorded["vcs.time"]))
	if err != nil {
		built = executableDate()
	}
	return Info{
		Version:  cmp.Or(version, "0.1.0"),
		Commit:   cmp.Or(commit, recorded["vcs.revision"]),
		Modified: recorded["vcs.modified"] == "true",
		Date:     built.UTC().Truncate(time.Second),
		Go:       runtime.Version(),
		Platform: runtime.GOOS + "/" + runtime.GOARCH,
	}
}

func executableDate() time.Time {
	if path, err := os.Executable(); err == nil {
		if file, err := os.Stat(path); err == nil {
			return file.ModTime()
		}
	}
	return time.Time{}
}

// String is the line that "paddock version" prints.
func (i Info) String() string {
	details := []string{i.Date.Format(time.DateOnly), i.Go, i.Platform}
	if i.Commit != "" {
		revision := "commit " + i.Commit[:min(len(i.Commit), 12)]
		if i.Modified {
			revision += " with changes"
		}
		details = append([]string{revision}, details...)
	}
	return "paddock " + i.Version + " (" + strings.Join(details, ", ") + ")"
}

// ZooKeeper is the version as ZooKeeper's tools want it. Clients choose features
// by the leading number, and go-zookeeper accepts only these characters and this
// order of the date.
func (i Info) ZooKeeper() string {
	plain := strings.Map(func(c rune) rune {
		if c == '.' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' {
			return c
		}
		return '-'
	}, i.Version)
	return "3.9.5-paddock-" + plain + ", built on " + i.Date.Format("01/02/2006 15:04 MST")
}
