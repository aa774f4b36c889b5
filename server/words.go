package server

import (
	"io"
	"net"
)

// serveWord answers a four-letter word. The caller closes the socket.
func (s *Server) serveWord(socket net.Conn, word string) {
	if word == "ruok" {
		_, _ = io.WriteString(socket, "imok")
	}
}
