package session

import (
	"log/slog"
	"net/netip"
	"strings"
	"sync/atomic"

	"github.com/paddock/paddock/internal/mailbox"
	"github.com/paddock/paddock/internal/znode/acl"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// auditBytes of batches may wait for the audit log. Past that, lanes submit no more writes.
const auditBytes = 1 << 20

// auditor holds what the audit log has yet to record.
type auditor struct {
	jobs   *mailbox.Mailbox[auditJob]
	queued atomic.Int64
}

// auditJob names the transactions of a batch that came through one lane, in order.
type auditJob struct {
	batch  txn.Batch
	writes []auditedWrite
}

type auditedWrite struct {
	session    int64
	generation uint32
	seq        uint64
	who        acl.Identities
	address    netip.Addr
}

func (j *auditJob) add(c *Conn, seq uint64) {
	j.writes = append(j.writes, auditedWrite{
		session:    c.caller.Session,
		generation: c.generation,
		seq:        seq,
		who:        c.caller.Who,
		address:    c.client.Address.Addr(),
	})
}

func (j *auditJob) bytes() int64 { return int64(len(j.batch) + itemCost*len(j.writes)) }

func (a *auditor) add(job auditJob) {
	if len(job.writes) > 0 {
		a.queued.Add(job.bytes())
		a.jobs.Put(job)
	}
}

func (a *auditor) isFull() bool { return a.queued.Load() > auditBytes }

// WriteAudit writes the lines that wait for the audit log. It may block for as long as the log does.
func (h *Hub) WriteAudit() {
	for _, job := range h.auditor.jobs.Take() {
		writes := job.writes
		t := new(txn.Txn)
		for txns := job.batch.Txns(); len(writes) > 0 && txns.Next(t); {
			if w := &writes[0]; t.Session == w.session && t.Generation == w.generation && t.Seq == w.seq {
				h.audit(w, t)
				writes = writes[1:]
			}
		}
		left := h.auditor.queued.Add(-job.bytes())
		if left <= auditBytes && left+job.bytes() > auditBytes {
			h.wakeLanes(nil)
		}
	}
}

func (h *Hub) audit(w *auditedWrite, t *txn.Txn) {
	var users []string
	for _, id := range w.who.List() {
		users = append(users, h.opts.ACL.PublicID(id.Scheme, id.ID))
	}
	log := h.opts.Audit.With("session", txn.Hex(w.session), "user", strings.Join(users, ","), "ip", w.address)
	if f := &t.Failure; f.Err != wire.OK {
		log.Info("audit", "operation", t.Op.String(), "znode", string(f.Path), "result", "failure", "reason", f.Err.Error())
	}
	for i := range t.Changes {
		h.auditChange(log, t, &t.Changes[i])
	}
}

func (h *Hub) auditChange(log *slog.Logger, t *txn.Txn, change *txn.Change) {
	path := string(change.Path)
	switch {
	case change.Op == wire.OpSetACL:
		entries := change.ACL.Decode()
		for i, entry := range entries {
			entries[i].ID = h.opts.ACL.PublicID(entry.Scheme, entry.ID)
		}
		log.Info("audit", "operation", change.Op.String(), "znode", path, "result", "success", "acl", entries)
	case t.Op == wire.OpReconfig:
		log.Info("audit", "operation", t.Op.String(), "znode", path, "result", "success")
	case change.Event() != 0, change.Op == wire.OpRaiseCounter:
		log.Info("audit", "operation", change.Op.String(), "znode", path, "result", "success")
	}
}
