package shell

import (
	"bufio"
	"fmt"
	"io"

	"github.com/paddock/paddock/cmd/paddock/internal/undo"
	"github.com/paddock/paddock/internal/znode/txn"
)

const versionsNote = "Versions, zxids and times cannot come back: a created node starts at version 0, " +
	"and a changed one gets its next version."

func (j *undoJob) preview() error {
	out := bufio.NewWriter(j.Out)
	if !j.JSON {
		j.previewText(out)
	} else if err := j.previewJSON(out); err != nil {
		return err
	}
	return out.Flush()
}

func (j *undoJob) previewText(out io.Writer) {
	counts := map[undo.Action]int{}
	for _, step := range j.plan.Steps {
		counts[step.Action]++
		detail := ""
		if step.Action == undo.RaiseCounter {
			detail = fmt.Sprintf("  (up to %d)", step.Counter)
		}
		fmt.Fprintf(out, "%-7s  %s%s\n", step.Action, Escape(j.port.clientPath(step.Path)), detail)
	}
	for _, e := range j.plan.Exceptions {
		fmt.Fprintf(out, "%-7s  %s  (%s)\n", "skip", Escape(j.port.clientPath(e.Path)), e.Reason)
	}
	if len(j.plan.Steps) == 0 {
		fmt.Fprintf(out, "Nothing has to change to put %s back to %v.\n", Escape(j.root), j.subtree.At)
		return
	}
	fmt.Fprintf(out, "\nTo put %s back to %v:\n", Escape(j.root), j.subtree.At)
	fmt.Fprintf(out, "%d to create, %d to delete, %d to get their data back, %d their ACL, %d counters to raise.\n",
		counts[undo.Create], counts[undo.Delete], counts[undo.SetData], counts[undo.SetACL], counts[undo.RaiseCounter])
	fmt.Fprintf(out, "%d skipped: ephemeral nodes are neither brought back nor removed.\n", len(j.plan.Exceptions))
	fmt.Fprintln(out, versionsNote)
}

func (j *undoJob) previewJSON(out io.Writer) error {
	type change struct {
		Action  undo.Action `json:"action"`
		Path    string      `json:"path"`
		Counter int32       `json:"counter,omitempty"`
	}
	type skipped struct {
		Path   string      `json:"path"`
		Reason undo.Reason `json:"reason"`
	}
	preview := struct {
		Zxid    string    `json:"zxid"`
		Time    string    `json:"time"`
		NowZxid string    `json:"nowZxid"`
		Changes []change  `json:"changes"`
		Skipped []skipped `json:"skipped"`
		Note    string    `json:"note"`
	}{
		Zxid:    txn.Hex(j.subtree.At.Zxid),
		Time:    timestamp(j.subtree.At.Time),
		NowZxid: txn.Hex(j.subtree.NowZxid),
		Changes: []change{},
		Skipped: []skipped{},
		Note:    versionsNote,
	}
	for _, step := range j.plan.Steps {
		preview.Changes = append(preview.Changes, change{step.Action, j.port.clientPath(step.Path), step.Counter})
	}
	for _, e := range j.plan.Exceptions {
		preview.Skipped = append(preview.Skipped, skipped{j.port.clientPath(e.Path), e.Reason})
	}
	return WriteJSON(out, preview)
}
