package store

// Pin keeps any snapshot at one of zxids, and the log after each, until the next
// call. Only a shortage of disk space overrides it. The store keeps the slice.
func (s *Store) Pin(zxids []int64) { s.pins.Store(&zxids) }

func (s *Store) pinned() []int64 {
	if pins := s.pins.Load(); pins != nil {
		return *pins
	}
	return nil
}
