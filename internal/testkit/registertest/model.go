// Package registertest uses znodes as registers from many clients at once, and
// checks that the history of their calls is linearizable.
package registertest

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/anishathalye/porcupine"
)

// register is a node's content.
type register struct {
	value   string
	version int32
}

// call is a write of value if the version matches, or with no value a linearizable read.
type call struct {
	key     int
	value   string
	version int32
}

type outcome struct {
	register
	refused, unknown bool
}

func step(state, input, output any) (bool, any) {
	now := state.(register)
	in, out := input.(call), output.(outcome)
	next := register{in.value, now.version + 1}
	switch {
	case in.value == "":
		return out.register == now, now
	case in.version != -1 && in.version != now.version:
		return out.refused || out.unknown, now
	default:
		return out.unknown || !out.refused && out.version == next.version, next
	}
}

// check searches each register for up to timeout. An undecided one is an error too.
func check(history []porcupine.Operation, timeout time.Duration) error {
	byKey := map[int][]porcupine.Operation{}
	for _, op := range history {
		key := op.Input.(call).key
		byKey[key] = append(byKey[key], op)
	}
	model := porcupine.Model{Init: func() any { return register{} }, Step: step}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		if verdict := porcupine.CheckOperationsTimeout(model, byKey[key], timeout); verdict != porcupine.Ok {
			var listing []byte
			for _, op := range byKey[key] {
				listing = fmt.Appendf(listing, "\nclient %d, %v to %v: %+v gave %+v",
					op.ClientId, time.Duration(op.Call), time.Duration(op.Return), op.Input, op.Output)
			}
			return fmt.Errorf("the verdict on register %d is %v:%s", key, verdict, listing)
		}
	}
	return nil
}
