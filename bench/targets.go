package bench

// quantity names a measurement.
type quantity struct{ name, system string }

// target bounds a median or, if it has a base, a ratio of two.
type target struct {
	work     string
	of, base quantity
	bound    float64
	// With atMost, of divided by base must not exceed the bound. Otherwise of
	// must be at least that many times better than base.
	atMost bool
}

func targets(scale float64) []target {
	beatsApache := func(name string, by float64) target {
		return target{
			work:  name + ": Paddock against Apache",
			of:    quantity{name, paddock},
			base:  quantity{name, apache},
			bound: by,
		}
	}
	nativeBeats := func(name string) target {
		return target{
			work:  name + ": native against ZooKeeper's protocol",
			of:    quantity{name, paddockNative},
			base:  quantity{name, paddock},
			bound: 1.3,
		}
	}
	limit := func(name string, bound float64) target {
		return target{work: name, of: quantity{name, paddock}, bound: bound, atMost: true}
	}
	tenfold := func(name func(int) string, size int) target {
		small, large := name(scaled(size, scale)), name(scaled(10*size, scale))
		return target{
			work:   large + ": against a tenth as many",
			of:     quantity{large, paddock},
			base:   quantity{small, paddock},
			bound:  10,
			atMost: true,
		}
	}
	million := scaled(1_000_000, scale)
	return []target{
		beatsApache(readsName, 12),
		beatsApache(writesName, 10),
		beatsApache(mostlyReadsName, 6),
		beatsApache(largeWritesName, 6),
		beatsApache(ensembleWritesName, 10),
		beatsApache(paperName(3, 2.0/3), 10),
		beatsApache(singleWriteName, 1.3),
		beatsApache(manyClientsName, 1.3),
		beatsApache(memoryName(million), 2.5),
		beatsApache(restartName(million), 8),
		beatsApache(failoverName, 5),
		limit(frozenName, 2000),
		limit(electionsName, 0),
		nativeBeats(readsName),
		nativeBeats(writesName),
		{
			work:   "p99 during snapshots: against p99 without",
			of:     quantity{snapshotName + ", p99", paddock},
			base:   quantity{calmName + ", p99", paddock},
			bound:  2,
			atMost: true,
		},
		tenfold(memoryName, 1_000_000),
		tenfold(restartName, 1_000_000),
		tenfold(childrenName, 10_000),
		tenfold(watchersName, 1000),
		limit(peakMemoryName(outstandingName(scale)), 512),
		limit(allocationsName, 1), // timers and the runtime allocate a little, whatever the load
	}
}

// Verdict holds a result against its target.
type Verdict struct {
	Work   string  `json:"work"`
	Value  float64 `json:"value"`
	Bound  float64 `json:"bound"`
	AtMost bool    `json:"at_most"`
	Unit   Unit    `json:"unit"`
	Met    bool    `json:"met"`
}

// judge leaves out the targets that rest on a measurement that is not usable.
func (r *Report) judge(targets []target) (verdicts []Verdict) {
	for _, t := range targets {
		m := r.best(t.of.name, t.of.system)
		if !r.usable(m) {
			continue
		}
		v := Verdict{Work: t.work, Value: m.Median, Bound: t.bound, AtMost: t.atMost, Unit: m.Unit}
		if t.base != (quantity{}) {
			base := r.best(t.base.name, t.base.system)
			if !r.usable(base) || base.Median == 0 {
				continue
			}
			v.Unit = times
			v.Value = m.Unit.advantage(m.Median, base.Median)
			if t.atMost {
				v.Value = m.Median / base.Median
			}
		}
		v.Met = t.atMost && v.Value <= v.Bound || !t.atMost && v.Value >= v.Bound
		verdicts = append(verdicts, v)
	}
	return verdicts
}
