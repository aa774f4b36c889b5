package bench

import (
	"errors"

	"github.com/paddock/paddock/loadgen"
)

func durability(t *trial) error {
	return t.onData(setup{servers: 1}, loadgen.DefaultData(), func(s subject) error {
		return t.inBothProtocols(func(t *trial) error {
			load := t.load(loadgen.Reads(0))
			load.Warmup = 0
			result, err := t.disturbed(s, load, func() error {
				if err := sleep(t.ctx, t.options.Duration); err != nil {
					return err
				}
				return s.nodes[0].restart(t.ctx)
			})
			if err != nil {
				return err
			}
			if result.Writes.Count == 0 {
				return errors.New("no write was acknowledged before the kill")
			}
			if err := s.Audit(t.ctx); err != nil {
				return err
			}
			t.record("acknowledged writes, all found after kill -9", tally, float64(result.Writes.Count))
			return nil
		})
	})
}
