package server

import (
	"log/slog"

	"github.com/paddock/paddock/internal/offline"
	"github.com/paddock/paddock/internal/zkdata"
	"github.com/paddock/paddock/pipeline"
)

func (c Config) importer(logger *slog.Logger) offline.Importer {
	reader := &zkdata.Reader{
		Folders:            zkdata.Folders(c.folders()),
		TrustEmptySnapshot: c.TrustEmptySnapshot,
		Logger:             logger,
	}
	return offline.Importer{Reader: reader, HasPeers: len(c.Members) > 1}
}

// importZooKeeper prepares the folders for a replica with opts.
func (s *Server) importZooKeeper(opts *pipeline.Options) error {
	if s.inherited.importer == nil {
		return s.cfg.importer(s.logger).Run()
	}
	// The delay lets an existing Paddock ensemble connect first. There is none: ZooKeeper was just running here.
	opts.Zab.FoundingDelay = 0
	return s.inherited.importer.Run()
}

// RehearseImport reads whatever a start would import from Apache ZooKeeper's files, and fails as
// that start would. It logs what it finds and changes nothing, so ZooKeeper may be running.
func (c Config) RehearseImport() error {
	c, err := c.withDefaults()
	if err != nil {
		return err
	}
	found, imports, err := c.importer(c.Logger).Rehearse()
	if imports {
		c.Logger.Info("ZooKeeper's data can be imported",
			"from", found.Path, "zxid", found.Zxid, "znodes", found.Znodes, "sessions", found.Sessions)
	}
	return err
}
