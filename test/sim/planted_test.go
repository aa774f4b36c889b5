package sim

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
)

var planted = flag.Bool("planted", false, "build the simulator with each planted fault, and require it to fail")

func TestPlantedFaultsApply(t *testing.T) {
	for _, fault := range readPatches(t) {
		t.Run(fault.name, func(t *testing.T) { fault.apply(t) })
	}
}

func TestPlantedFaultsAreCaught(t *testing.T) {
	if !*planted {
		t.Skip("run `make sim-faults`")
	}
	for _, fault := range readPatches(t) {
		t.Run(fault.name, func(t *testing.T) {
			overlay := writeOverlay(t, fault.apply(t))
			out, err := exec.Command("go", "test", "-pgo=off", "-tags", "invariants", "-overlay", overlay, "-vet", "off",
				"-count", "1", "-timeout", "30m", "-run", "^TestSeeds$", ".", "-seeds", "20000").CombinedOutput()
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
