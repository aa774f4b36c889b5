package bench

import (
	"testing"

	"github.com/google/pprof/profile"
)

func TestCoreShareCountsStepsOnAnyGoroutine(t *testing.T) {
	sample := func(count int64, stack ...string) *profile.Sample {
		s := &profile.Sample{Value: []int64{count}}
		for _, name := range stack {
			line := profile.Line{Function: &profile.Function{Name: "paddock/" + name}}
			s.Location = append(s.Location, &profile.Location{Line: []profile.Line{line}})
		}
		return s
	}
	share, err := coreShare(&profile.Profile{Sample: []*profile.Sample{
		sample(3, "pipeline.(*prep).fill", "pipeline.(*core).step", "server.(*coreRunner).run"),
		sample(1, "pipeline.(*core).step", "pipeline.(*logWriter).step"),
		sample(4, "pipeline.(*logWriter).step"),
	}})
	if share != 0.5 || err != nil {
		t.Errorf("the share is %v, %v", share, err)
	}
	for _, samples := range [][]*profile.Sample{nil, {sample(4, "pipeline.(*renamed).step")}} {
		if share, err := coreShare(&profile.Profile{Sample: samples}); err == nil {
			t.Errorf("a profile with no step of the Core has the share %v", share)
		}
	}
}
