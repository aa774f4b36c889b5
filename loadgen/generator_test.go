package loadgen

import (
	"math"
	"testing"
)

func testGenerator(load Load, number int) *generator {
	g := newGenerator(&Dataset{root: "/r", data: DefaultData()}, &load, number, 1)
	return &g
}

func TestEveryDamagedBitIsCaught(t *testing.T) {
	for _, size := range []int{16, 21, 100} {
		value := make([]byte, size)
		fillValue(value, 7, 12345)
		if !isValue(value, 7, size) || isValue(value, 8, size) || isValue(value[:size-1], 7, size) {
			t.Fatalf("a value of %d bytes is misjudged", size)
		}
		for bit := range 8 * size {
			value[bit/8] ^= 1 << (bit % 8)
			if isValue(value, 7, size) {
				t.Errorf("bit %d of %d bytes is not checked", bit, size)
			}
			value[bit/8] ^= 1 << (bit % 8)
		}
	}
}

func TestSharesAndDistributions(t *testing.T) {
	const draws = 200_000
	for distribution, hottestHundred := range map[Distribution]float64{Uniform: 0.01, Zipf: 0.5} {
		g := testGenerator(Load{Mix: Mix{Get: 6, Children: 1, Set: 3}, Distribution: distribution}, 0)
		var shares [kindCount]float64
		hot := 0.0
		for range draws {
			k, key := g.pick()
			shares[k] += 1.0 / draws
			if key < 100 {
				hot += 1.0 / draws
			}
			if key >= 10_000 {
				t.Fatalf("key %d is out of range", key)
			}
		}
		for k, want := range [kindCount]float64{kindGet: 0.6, kindChildren: 0.1, kindSet: 0.3} {
			if math.Abs(shares[k]-want) > want/20 {
				t.Errorf("%s has a share of %.3f, want %v", kindNames()[k], shares[k], want)
			}
		}
		if math.Abs(hot-hottestHundred) > hottestHundred/10 {
			t.Errorf("%s gives the first hundred keys %.3f, want %v", distribution, hot, hottestHundred)
		}
	}
}

func TestRequestsFollowFromSeedAndConnection(t *testing.T) {
	paths := func(seed uint64, number int) (all string) {
		g := testGenerator(Load{Mix: everything, Seed: seed}, number)
		for range 20 {
			g.next()
			all += string(g.request.Path)
		}
		return all
	}
	if first := paths(1, 0); first != paths(1, 0) || first == paths(2, 0) || first == paths(1, 1) {
		t.Error("the requests do not follow from the seed and the connection alone")
	}
}

func TestARequestAllocatesNothing(t *testing.T) {
	g := testGenerator(Load{Mix: everything, Distribution: Zipf}, 0)
	if allocations := testing.AllocsPerRun(1000, func() { g.next() }); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestParseMix(t *testing.T) {
	if mix, err := ParseMix("get=8, set = 1.5,delete=0"); err != nil || mix != (Mix{Get: 8, Set: 1.5}) {
		t.Errorf("got %v, %v", mix, err)
	}
	for _, text := range []string{"", "get", "put=1", "get=0", "get=-1,set=2", "get=NaN", "get=Inf"} {
		if _, err := ParseMix(text); err == nil {
			t.Errorf("%q was taken", text)
		}
	}
}

func FuzzParseMix(f *testing.F) {
	f.Add("get=8,set=1,create=1e-3", uint32(math.MaxUint32))
	f.Fuzz(func(t *testing.T, text string, random uint32) {
		mix, err := ParseMix(text)
		if err != nil {
			return
		}
		if b := mix.bounds(); *mix.weights()[b.pick(random)] <= 0 {
			t.Errorf("%q picked an operation that has no weight", text)
		}
	})
}

func BenchmarkGenerator(b *testing.B) {
	g := testGenerator(Load{Mix: Reads(0.5)}, 0)
	for b.Loop() {
		g.next()
	}
}
