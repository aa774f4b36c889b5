package sim

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var planted = flag.Bool("planted", false, "build the simulator with each planted fault, and require it to fail")

// edit replaces text that occurs exactly once in a file of the module.
type edit struct{ file, old, new string }

// lostHistory matches the ways in which a forgotten or false commit shows.
const lostHistory = `without the committed|not in line with the committed|recovers only|though a quorum imported`

var plantedFaults = []struct {
	name, symptom string
	edits         []edit
}{
	{"ack before fsync", lostHistory, []edit{
		{"internal/ensemble/zab/follower.go", "f.acked != n.log.durable", "f.acked != n.log.last"},
		{"internal/ensemble/zab/follower.go", "= n.log.durable, f.round", "= n.log.last, f.round"},
	}},
	{"no fsync of the log", lostHistory + `|does not start|the data is damaged`, []edit{
		{"internal/ensemble/store/store.go", "NoSync: s.NoSync", "NoSync: true"},
	}},
	{"epoch stored before the history", lostHistory, []edit{
		{"internal/ensemble/zab/peer.go", "status.Last = n.log.last;", "status.Last = max(n.log.last, n.epochStart());"},
		{"internal/ensemble/zab/election.go", "s.Last <= n.log.last", "s.Last <= max(n.log.last, n.epochStart())"},
		{"internal/ensemble/zab/election.go", "n.cfg.ID, n.log.last, n.election.electable", "n.cfg.ID, max(n.log.last, n.epochStart()), n.election.electable"},
		{"internal/ensemble/zab/discovery.go", "m.Zxid <= n.log.last", "m.Zxid <= max(n.log.last, n.epochStart())"},
	}},
	{"skipped TRUNC", lostHistory + `|no progress`, []edit{
		{"internal/ensemble/zab/follower.go", "if m.Zxid < n.log.last {", "if false {"},
	}},
	{"wiped server votes", lostHistory + `|leads epoch \d+, as server`, []edit{
		{"internal/ensemble/store/recover.go", "if !found && r.History.Last() > 0 && s.Listed.Standalone() {", "if true {"},
	}},
	{"sync without a quorum round", `was applied before it was sent|was promised until`, []edit{
		{"internal/ensemble/zab/sync.go", "!n.quorum(confirmed)", "confirmed == nil"},
	}},
	{"forwarded write without the sequence check", `is out of order`, []edit{
		{"pipeline/prep_intake.go", " || seq <= s.seq", ""},
	}},
	{"forwarded writes dropped when the leader starts to serve", `misbehaves`, []edit{
		{"pipeline/replica.go", "r.term, r.prep = term, nil", "r.term, r.prep = term, nil; clear(r.remote)"},
	}},
	{"write from an earlier connection", `is out of order|misbehaves`, []edit{
		{"pipeline/prep_intake.go", " || s.generation != m.generation", ""},
	}},
	{"resent write taken for new", `is out of order|ends with|awaits write|gets\n`, []edit{
		{"pipeline/attach.go", "if !c.exactlyOnce {", "if true {"},
	}},
}

// patched returns the files that edits change, by absolute path.
func patched(t *testing.T, edits []edit) map[string]string {
	files := map[string]string{}
	for _, e := range edits {
		name, err := filepath.Abs(filepath.Join("..", "..", e.file))
		if err != nil {
			t.Fatal(err)
		}
		if files[name] == "" {
			source, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			files[name] = string(source)
		}
		if n := strings.Count(files[name], e.old); n != 1 {
			t.Fatalf("a planted fault no longer applies: %s has %q %d times, not once", e.file, e.old, n)
		}
		files[name] = strings.Replace(files[name], e.old, e.new, 1)
	}
	return files
}

func TestPlantedFaultsApply(t *testing.T) {
	for _, fault := range plantedFaults {
		patched(t, fault.edits)
	}
}

func TestPlantedFaultsAreCaught(t *testing.T) {
	if !*planted {
		t.Skip("run `make sim-faults`")
	}
	for _, fault := range plantedFaults {
		t.Run(fault.name, func(t *testing.T) {
			overlay := writeOverlay(t, patched(t, fault.edits))
			out, err := exec.Command("go", "test", "-overlay", overlay, "-vet", "off", "-count", "1", "-timeout", "30m", "-run", "^TestSeeds$", ".", "-seeds", "20000").CombinedOutput()
			found := regexp.MustCompile(`seed \d+ fails .*(` + fault.symptom + `).*`).Find(out)
			if err == nil || found == nil {
				t.Fatalf("the simulator does not report %q (%v):\n%s", fault.symptom, err, out)
			}
			t.Logf("%.200s", found)
		})
	}
}

func writeOverlay(t *testing.T, files map[string]string) string {
	write := func(data []byte) string {
		name := filepath.Join(t.TempDir(), "overlay")
		if err := os.WriteFile(name, data, 0o600); err != nil {
			t.Fatal(err)
		}
		return name
	}
	replace := map[string]string{}
	for name, source := range files {
		replace[name] = write([]byte(source))
	}
	data, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err != nil {
		t.Fatal(err)
	}
	return write(data)
}
