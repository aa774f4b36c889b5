// Package wire is the request and reply model that clients and servers share,
// and its two encodings: Paddock's native protocol and ZooKeeper's.
//
// A connection opens with a [Hello] and a [Welcome], which settle the
// [Protocol]. After that a [ServerCodec] at one end, and a [RequestEncoder] and
// a [ReplyDecoder] at the other, hide the choice.
//
// The contract with callers:
//
//  1. A decoded value aliases the input bytes. Copy what must outlive them.
//  2. Decoding into the same [Request] or [Reply] reuses its slices, so steady
//     decoding does not allocate. Nothing decoded earlier into it survives.
//  3. No input makes a decoder panic, or allocate more than in proportion to
//     the bytes that arrived.
//  4. Appended bytes may be sent only after Seal, which ends the open frame.
//
// docs/protocol.md specifies the native encoding.
package wire
