// Package transport connects client sockets, plain or TLS, to a lane.
//
// A Loop is one goroutine and one of gnet's pollers. Sockets are edge-triggered,
// and the lane reads and writes them itself. One that the lane leaves unread, or
// that is full, raises no further event until the client acts, so a pause costs
// nothing and TCP holds the client back. gnet's engine is not used, because it
// cannot stop reading a socket.
//
// The loop keeps the promises of session.Socket and session.Endpoint. In return:
//
//  1. After a Read that filled its buffer, the lane reads again when it is ready.
//     No Readable is owed, though more may have arrived.
//  2. The lane sees the client's orderly close as io.EOF from Read, after the last
//     byte. It therefore reads on after CloseWrite. Lost reports a reset, even
//     during a pause, and the closing of the loop.
//  3. After a short Write, the lane offers the rest unchanged and does not call
//     CloseWrite first. TLS may have encrypted part of it already.
//  4. Step runs only after a Wake, or after a Step that returned true. Work that
//     Connect or an Endpoint leaves for Step needs a Wake too.
package transport
