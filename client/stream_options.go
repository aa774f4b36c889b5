package client

const (
	// defaultStreamBuffer is how many bytes of changes a stream reads ahead.
	defaultStreamBuffer = 4 << 20
	// fromNow is the position of a stream that starts wherever its server is.
	fromNow = -1
)

// StreamOption configures [Client.OpenStream].
type StreamOption func(*streamConfig)

type streamConfig struct {
	subtree     bool
	listing     bool
	progress    bool
	aclChanges  bool
	resumes     bool // after and ensemble are a checkpoint's
	after       int64
	ensemble    uint64 // that after belongs to, or 0 for any
	bufferBytes int
}

// Subtree covers all the nodes below the path too.
func Subtree() StreamOption { return func(c *streamConfig) { c.subtree = true } }

// WithListing makes the first update a consistent listing, from which the changes go on.
func WithListing() StreamOption { return func(c *streamConfig) { c.listing = true } }

// After starts with the changes after a zxid, such as that of an earlier stream's last update.
// [Resume] also makes sure that the zxid is this ensemble's.
func After(zxid int64) StreamOption { return func(c *streamConfig) { c.after = zxid } }

// Resume starts with the changes after a checkpoint. One from another ensemble, such
// as one that has since been wiped, is refused with [ErrOtherEnsemble].
func Resume(from Checkpoint) StreamOption {
	return func(c *streamConfig) {
		c.after = from.Zxid
		c.ensemble = from.Ensemble
		c.resumes = true
	}
}

// WithProgress adds an update without changes whenever a quiet stream's
// [Stream.Checkpoint] has moved on, so that its consumer can store that.
func WithProgress() StreamOption { return func(c *streamConfig) { c.progress = true } }

// WithACLChanges adds a change for each new ACL, which a copy of a subtree needs.
// After [NodeHidden], drop the node and all below it, as after [NodeDeleted]. After
// [NodeShown] of a node that the copy lacks, list again. A new identity from
// [Client.AddAuth] ends such a stream with [ErrHistoryLost], since it may show anything.
func WithACLChanges() StreamOption { return func(c *streamConfig) { c.aclChanges = true } }

// WithStreamBuffer sets how many bytes of changes the stream reads ahead, by default 4 MiB.
func WithStreamBuffer(bytes int) StreamOption { return func(c *streamConfig) { c.bufferBytes = bytes } }
