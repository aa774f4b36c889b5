package registertest

import (
	"math"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
)

func TestCheckTellsGoodHistoriesFromBad(t *testing.T) {
	type history = []porcupine.Operation
	write := func(at int64, value string, expected, made int32) porcupine.Operation {
		return porcupine.Operation{Input: call{value: value, version: expected}, Call: at, Output: outcome{register: register{version: made}}, Return: at + 1}
	}
	read := func(at int64, value string, version int32) porcupine.Operation {
		return porcupine.Operation{Input: call{}, Call: at, Output: outcome{register: register{value, version}}, Return: at + 1}
	}
	unknown := porcupine.Operation{Input: call{value: "a", version: -1}, Output: outcome{unknown: true}, Return: math.MaxInt64}
	if err := check(history{unknown, read(2, "", 0), read(4, "a", 1), write(6, "b", 1, 2), read(8, "b", 2)}, time.Minute); err != nil {
		t.Error(err)
	}
	for name, bad := range map[string]history{
		"a stale read":               {write(0, "a", -1, 1), read(2, "", 0)},
		"two winners of one version": {write(0, "a", 0, 1), write(0, "b", 0, 1)},
		"a write applied twice":      {write(0, "a", -1, 2)},
		"a write seen, then undone":  {unknown, read(2, "a", 1), read(4, "", 0)},
	} {
		if check(bad, time.Minute) == nil {
			t.Errorf("%s passes", name)
		}
	}
}
