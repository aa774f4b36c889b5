package kerberos

import (
	"bytes"
	"encoding/asn1"
	"errors"
	"slices"

	"github.com/jcmturner/gokrb5/v8/asn1tools"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/types"
)

// The first token in each direction is framed:
//
//	0x60 | length | the OID of Kerberos 5 | kind, 2 bytes | message
const (
	kerberosOID = "\x06\x09\x2a\x86\x48\x86\xf7\x12\x01\x02\x02"
	kindRequest = "\x01\x00"
	kindReply   = "\x02\x00"

	// maxTokenBytes leaves room for the groups that Active Directory lists in a ticket.
	maxTokenBytes = 64 << 10
)

func frame(kind string, message []byte) []byte {
	return asn1tools.AddASNAppTag(slices.Concat([]byte(kerberosOID+kind), message), 0)
}

func unframe(kind string, token []byte) (message []byte, err error) {
	var outer asn1.RawValue
	_, err = asn1.Unmarshal(token, &outer)
	message, isKerberos := bytes.CutPrefix(outer.Bytes, []byte(kerberosOID+kind))
	if err != nil || !isKerberos {
		return nil, errors.New("the token is not the Kerberos 5 message that is due")
	}
	return message, nil
}

// An authenticator's checksum field carries what the client asks for:
//
//	16, as u32 | channel bindings, 16 bytes | flags u32     little-endian
const (
	checksumBytes = 24
	flagsOffset   = 20
)

// The signed messages hold a mask of security layers, and then a size in 3 bytes.
const (
	layerNone    = 1
	layerMessage = "\x01\x00\x00\x00"
)

// The flags of a wrap token.
const (
	fromServer   = 1
	confidential = 2
	serverSubkey = 4
)

// signer makes or checks the one signed message that goes in a direction.
type signer struct {
	key      types.EncryptionKey
	flags    byte
	sequence uint32
}

func (s signer) usage() uint32 {
	if s.flags&fromServer != 0 {
		return keyusage.GSSAPI_ACCEPTOR_SEAL
	}
	return keyusage.GSSAPI_INITIATOR_SEAL
}

func (s signer) wrap(payload []byte) ([]byte, error) {
	token := gssapi.WrapToken{Flags: s.flags, SndSeqNum: uint64(s.sequence), Payload: payload}
	if err := token.SetCheckSum(s.key, s.usage()); err != nil {
		return nil, err
	}
	token.EC = uint16(len(token.CheckSum))
	return token.Marshal()
}

func (s signer) unwrap(wrapped []byte) (payload []byte, err error) {
	var token gssapi.WrapToken
	if token.Unmarshal(wrapped, s.flags&fromServer != 0) != nil || token.Flags&confidential != 0 {
		return nil, errors.New("the token is not the signed Kerberos message that is due")
	}
	// The sender may have rotated all that follows the header to the right.
	body := wrapped[gssapi.HdrLen:]
	rotation := int(token.RRC) % max(len(body), 1)
	body = slices.Concat(body[rotation:], body[:rotation])
	payloadBytes := len(token.Payload)
	token.Payload = body[:payloadBytes]
	token.CheckSum = body[payloadBytes:]
	// The library's error would quote the right checksum.
	if isValid, _ := token.Verify(s.key, s.usage()); !isValid || uint32(token.SndSeqNum) != s.sequence {
		return nil, errors.New("the signed Kerberos message does not belong to this exchange")
	}
	return token.Payload, nil
}

// checkLayers checks a signed offer or choice of security layers. Its size is not
// used. Nor is the name that a client may add, since only the ticket says who that is.
func (s signer) checkLayers(wrapped []byte) error {
	payload, err := s.unwrap(wrapped)
	if err != nil {
		return err
	}
	if len(payload) < len(layerMessage) || payload[0]&layerNone == 0 {
		return errors.New("the peer demands a SASL security layer, and only authentication is supported")
	}
	return nil
}
