package bench

import "github.com/paddock/paddock/loadgen"

func childrenName(count int) string { return "listing " + counted(count, "children") }

func children(t *trial) error {
	for _, count := range []int{t.scaled(10_000), t.scaled(100_000)} {
		load := t.load(loadgen.Mix{Children: 1})
		load.Connections, load.Window = 1, 1
		err := t.onData(setup{servers: 1}, loadgen.Data{Keys: count, Fanout: count}, func(s subject) error {
			return t.repeat(s, load, func(result *loadgen.Result, _ float64) {
				t.record(childrenName(count), milliseconds, result.Latency.Mean/1000)
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}
