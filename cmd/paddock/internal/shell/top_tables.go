package shell

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"github.com/paddock/paddock/internal/session/top"
)

// What a terminal is told.
const (
	cursorHome  = "\x1b[H"
	clearLine   = "\x1b[K"
	clearBelow  = "\x1b[J"
	wrappingOff = "\x1b[?7l"
	wrappingOn  = "\x1b[?7h"
)

// drawTop replaces the screen, with as many rows as fit.
func (s *Session) drawTop(r *TopReport, rows int) error {
	_, height, _ := term.GetSize(int(s.Out.(*os.File).Fd()))
	text := r.text(rows, false)
	for ; height > 0 && rows > 0 && strings.Count(text, "\n") >= height; rows-- {
		text = r.text(rows, true)
	}
	if lines := strings.SplitAfter(text, "\n"); height > 0 && len(lines) > height {
		text = strings.Join(lines[:height-1], "")
	}
	text = strings.ReplaceAll(text, "\n", "\n"+clearLine)
	_, err := io.WriteString(s.Out, cursorHome+clearLine+wrappingOff+text+wrappingOn+clearBelow)
	return err
}

// text puts figures first and names last, since a narrow terminal cuts off the ends of lines.
func (r *TopReport) text(rows int, isCompact bool) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s, the last %.0f s on servers: %s\n",
		r.Time, r.Seconds, Escape(cmp.Or(strings.Join(r.Servers, ", "), "none")))
	fmt.Fprintf(&b, "Each second: %s requests, %s errors, %s in, %s out\n",
		formatRate(r.Total.Requests), formatRate(r.Total.Errors), formatSize(r.Total.BytesIn), formatSize(r.Total.BytesOut))
	for _, missing := range r.Missing {
		fmt.Fprintln(&b, Escape(missing.String()))
	}
	switch {
	case r.HidesPaths:
		fmt.Fprintln(&b, "Identities and some paths are hidden: only the super user sees them (--auth).")
	case !r.SuperUser:
		fmt.Fprintln(&b, "Identities are hidden: only the super user sees them (--auth).")
	}
	for _, lines := range r.tables() {
		if !isCompact {
			b.WriteString("\n")
		}
		table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
		for _, line := range lines[:min(len(lines), 1+rows)] {
			fmt.Fprintln(table, line)
		}
		_ = table.Flush() // a Builder cannot fail
	}
	return b.String()
}

// tables returns each table as its heading and its rows, with tabs between the cells.
func (r *TopReport) tables() [][]string {
	return [][]string{
		clientTable("REQUESTS/s", r.ByRequests, func(c *top.Client) string { return formatRate(c.Requests) }),
		clientTable("IN/s\tOUT/s", r.ByBytes, func(c *top.Client) string {
			return formatSize(c.BytesIn) + "\t" + formatSize(c.BytesOut)
		}),
		clientTable("WATCHES", r.ByWatches, func(c *top.Client) string { return humanize.Comma(int64(c.Watches)) }),
		clientTable("ERRORS/s\tLAST ERROR", r.ByErrors, func(c *top.Client) string {
			return formatRate(c.Errors) + "\t" + Escape(c.LastError)
		}),
		pathTable("PATH", r.Paths, func(path string) string { return path }),
		pathTable("PARENT", r.Parents, func(path string) string { return strings.TrimSuffix(path, "/") + "/*" }),
	}
}

func clientTable(headings string, clients []top.Client, figures func(*top.Client) string) []string {
	lines := []string{headings + "\tCLIENT\tSERVER\tSESSION\tIDENTITY"}
	for _, c := range clients {
		session := c.Session
		if c.Closed > 0 {
			session = fmt.Sprint(c.Closed, " closed")
		}
		lines = append(lines, figures(&c)+"\t"+cells(c.Address, c.Server, session, c.Identity))
	}
	return lines
}

func pathTable(heading string, paths []top.Path, name func(string) string) []string {
	lines := []string{"READS/s\tWRITES/s\tFROM\t" + heading}
	for _, p := range paths {
		lines = append(lines, cells(formatRate(p.Reads), formatRate(p.Writes), p.From, name(p.Path)))
	}
	return lines
}

// cells makes a harmless row for a tabwriter, with a dash for what is empty.
func cells(texts ...string) string {
	for i, text := range texts {
		texts[i] = Escape(cmp.Or(text, "-"))
	}
	return strings.Join(texts, "\t")
}

func formatRate(rate float64) string {
	if rate < 100 {
		return humanize.FtoaWithDigits(rate, 2)
	}
	return humanize.Comma(int64(rate + 0.5))
}

func formatSize(bytes float64) string { return humanize.IBytes(uint64(max(bytes, 0))) }
