package logging

// maxDeferred is well above what a Throttle would let through of one message.
const maxDeferred = 4 * burst

// Deferred keeps the warnings of one goroutine while that holds a lock. The zero value is empty.
type Deferred struct{ warnings []warning }

type warning struct {
	message string
	attrs   []any
}

// Warn keeps a warning for Flush.
func (d *Deferred) Warn(message string, attrs ...any) {
	if len(d.warnings) < maxDeferred {
		d.warnings = append(d.warnings, warning{message, attrs})
	}
}

// Flush logs what has been kept.
func (d *Deferred) Flush(to *Throttle) {
	for _, w := range d.warnings {
		to.Warn(w.message, w.attrs...)
	}
	d.warnings = nil
}
