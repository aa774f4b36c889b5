package zkdata

import (
	"encoding/binary"

	"github.com/paddock/paddock/wire"
)

// Password returns the password that ZooKeeper gives a session. It stores none:
// they come from java.util.Random, seeded by the session's id.
func Password(session int64) (password [wire.PasswordBytes]byte) {
	const (
		salt       = 0xB3415C00
		multiplier = 0x5DEECE66D
		increment  = 11
	)
	seed := uint64(session) ^ salt ^ multiplier
	for i := 0; i < len(password); i += 4 {
		seed = seed*multiplier + increment
		binary.LittleEndian.PutUint32(password[i:], uint32(seed>>16))
	}
	return password
}
