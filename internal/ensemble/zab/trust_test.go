package zab

import (
	"testing"

	"github.com/paddock/paddock/internal/ensemble/member"
)

// wiped is the status of peer 3 on a new folder.
func (s solo) wiped() Status {
	status := s.supporter(3)
	status.Trusted = false
	status.Folder.ID = 999
	return status
}

func (s solo) hasTrusted() bool { return len(s.sent(KindTrust)) > 0 }

func (s solo) recorded(id uint64) member.Folder {
	folder, _ := s.Members().FolderOf(id)
	return folder
}

// A deposed leader can still log an entry on a wiped server, but cannot commit it.
func TestWipedServerIsTrustedOnlyOnceItHasAnEntryThatCommittedWithoutIt(t *testing.T) {
	for _, order := range [][]uint64{{2, 3}, {3, 2}} {
		s := newSolo(t).leading()
		s.admit(3, s.wiped())
		s.ackAll(order[0])
		s.require(!s.hasTrusted(), "it is trusted once only server %d has the entry", order[0])
		s.ackAll(order[1])
		s.require(s.hasTrusted(), "it is never trusted")
	}
}

func TestTrustWaitsForTheRecordOfThePresentFolder(t *testing.T) {
	s := newSolo(t, withFolders).leading()
	s.hear(3, s.wiped())
	s.require(s.recorded(3) == folderOf(3), "a folder is recorded before its promise")
	s.hearChanged(3, func(s *Status) { s.Folder = member.Folder{} })
	s.fromFollower(3, freshPromise())
	s.ackAll(2)
	s.ackAll(3)
	s.require(s.recorded(3) == folderOf(3), "a folder with no identity is recorded")
	s.require(!s.hasTrusted(), "it is trusted with no record")

	s.hear(3, s.wiped())
	entry := s.log.last
	s.hearChanged(3, func(s *Status) { s.Folder.ID++ })
	s.require(s.log.last == entry, "a second record is proposed while the first is not applied")
	s.ackAll(3)
	s.fromFollower(2, Message{Kind: KindAck, Zxid: entry})
	s.require(s.log.last > entry && !s.hasTrusted(), "it is trusted by an entry from before its record")
	s.ackAll(2)
	s.ackAll(3)
	s.require(s.hasTrusted(), "it is never trusted")
}

func TestLeaderThatResignsProposesNoRecordAndNoEntry(t *testing.T) {
	for _, level := range []func(*cluster){withFolders, func(*cluster) {}} {
		s := newSolo(t, level).leading()
		last := s.log.last
		s.Resign(3, true)
		s.admit(3, s.wiped())
		s.require(s.log.last == last, "it proposes %#x at level %d", s.log.last, s.Level())
	}
}

func TestNewServerWithNoFolderOnRecordIsNotTrusted(t *testing.T) {
	s := newSolo(t, withFolders).leading()
	status := s.wiped()
	status.Folder = member.Folder{}
	s.admit(4, status)
	s.ackAll(2)
	s.ackAll(4)
	s.require(!s.hasTrusted(), "no record is taken for the record of no folder")
}
