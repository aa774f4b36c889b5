package server

import (
	"io"
	"net"
	"time"
)

// How long, and for how many more bytes, an answered client may keep its socket open.
const (
	wordLinger      = time.Second
	wordLingerBytes = 64 << 10
)

// serveWord answers a four-letter word. The caller closes the socket.
func (s *Server) serveWord(socket net.Conn, word string) {
	// One write, because kazoo reads the answer with one recv.
	sendLast(socket, s.admin.monitor.Word(word, socket))
}

// sendLast writes a connection's last bytes. The caller closes the socket.
func sendLast(socket net.Conn, answer []byte) {
	if _, err := socket.Write(answer); err != nil {
		return
	}
	// To close with unread input, such as the newline from echo, would reset the
	// connection and could destroy the answer on its way.
	if half, ok := socket.(interface{ CloseWrite() error }); ok && half.CloseWrite() == nil {
		_ = socket.SetReadDeadline(time.Now().Add(wordLinger))
		_, _ = io.CopyN(io.Discard, socket, wordLingerBytes)
	}
}
