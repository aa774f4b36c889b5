package member

// Level is a feature level: it says which records, messages and file formats an
// ensemble may use. It rises once every member knows a higher one, and never falls.
type Level uint16

// The levels. Each includes those before it.
const (
	// LevelBase is the first release, which knows nothing of levels.
	LevelBase Level = iota
	// LevelFolders records each server's data folder in the membership. It adds
	// the message that distrusts a folder, and version 2 of the promise file.
	// Followers tell the leader their clients' addresses.
	// The membership follows edited server.N lines from this level on.
	// A multi may set an ACL, and raise a node's sequence counter.
	// A build that knows it also takes paced messages and notices on its links.
	LevelFolders

	// NewestLevel is the highest that this build knows.
	NewestLevel = LevelFolders
)
