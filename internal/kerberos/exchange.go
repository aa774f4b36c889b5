package kerberos

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/jcmturner/gofork/encoding/asn1"
	"github.com/jcmturner/gokrb5/v8/asn1tools"
	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana"
	"github.com/jcmturner/gokrb5/v8/iana/asnAppTag"
	"github.com/jcmturner/gokrb5/v8/iana/chksumtype"
	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/iana/msgtype"
	"github.com/jcmturner/gokrb5/v8/messages"
)

// stage says which of the client's tokens is due.
type stage uint8

const (
	awaitingTicket stage = iota
	awaitingAck          // the empty token that follows the server's proof
	awaitingChoice
	over
)

// Exchange is the server's side of one authentication. It is not safe for concurrent use.
type Exchange struct {
	acceptor *Acceptor
	stage    stage
	client   Principal
	in, out  signer
}

// NewExchange starts an exchange. It does no work, and so never waits.
func (a *Acceptor) NewExchange() *Exchange { return &Exchange{acceptor: a} }

// Step answers the client's next token, and may read the keytab. The user is non-empty
// once the client has proved itself. After that, or after an error, every step fails.
func (e *Exchange) Step(token []byte) (reply []byte, user string, err error) {
	defer Recover("the Kerberos token", &err)
	due := e.stage
	e.stage = over
	if len(token) > maxTokenBytes {
		return nil, "", fmt.Errorf("the Kerberos token has %d bytes, over the limit of %d", len(token), maxTokenBytes)
	}
	switch due {
	case awaitingTicket:
		reply, err = e.takeTicket(token)
	case awaitingAck:
		reply, err = e.offerLayers()
	case awaitingChoice:
		err = e.in.checkLayers(token)
		if err == nil {
			user = e.acceptor.mapping.ID(e.client)
		}
	case over:
		err = errors.New("the SASL exchange is already over")
	}
	return reply, user, err
}

func (e *Exchange) takeTicket(token []byte) (reply []byte, err error) {
	message, err := unframe(kindRequest, token)
	if err != nil {
		return nil, err
	}
	var request messages.APReq
	if request.Unmarshal(message) != nil {
		return nil, errors.New("the Kerberos token is malformed")
	}
	e.client, err = e.acceptor.accept(&request)
	if err != nil {
		return nil, err
	}
	checksum := request.Authenticator.Cksum
	if checksum.CksumType != chksumtype.GSSAPI || len(checksum.Checksum) < checksumBytes {
		return nil, errors.New("the Kerberos authenticator was not made for GSSAPI")
	}
	key, err := signingKey(&request)
	if err != nil {
		return nil, err
	}
	// A client that asks for no proof expects the server to use its own sequence number, so the server always does.
	sequence := uint32(request.Authenticator.SeqNumber)
	e.in = signer{key: key, sequence: sequence}
	e.out = signer{key: key, sequence: sequence, flags: fromServer}

	asked := binary.LittleEndian.Uint32(checksum.Checksum[flagsOffset:])
	if asked&gssapi.ContextFlagMutual == 0 && request.APOptions.At(flags.APOptionMutualRequired) == 0 {
		return e.offerLayers()
	}
	reply, err = serverProof(&request, sequence)
	if err == nil {
		e.stage = awaitingAck
	}
	return reply, err
}

func (e *Exchange) offerLayers() ([]byte, error) {
	offer, err := e.out.wrap([]byte(layerMessage))
	if err == nil {
		e.stage = awaitingChoice
	}
	return offer, err
}

// serverProof makes an AP-REP, which the library can only read.
func serverProof(request *messages.APReq, sequence uint32) ([]byte, error) {
	plain, err := asn1.Marshal(messages.EncAPRepPart{
		CTime:          request.Authenticator.CTime,
		Cusec:          request.Authenticator.Cusec,
		SequenceNumber: int64(sequence),
	})
	if err != nil {
		return nil, err
	}
	plain = asn1tools.AddASNAppTag(plain, asnAppTag.EncAPRepPart)
	encrypted, err := crypto.GetEncryptedData(plain, request.Ticket.DecryptedEncPart.Key, keyusage.AP_REP_ENCPART, 0)
	if err != nil {
		return nil, err
	}
	reply, err := asn1.Marshal(messages.APRep{PVNO: iana.PVNO, MsgType: msgtype.KRB_AP_REP, EncPart: encrypted})
	if err != nil {
		return nil, err
	}
	return frame(kindReply, asn1tools.AddASNAppTag(reply, asnAppTag.APREP)), nil
}
