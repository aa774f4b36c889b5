package kerberos

import (
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/chksumtype"
	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
)

// ErrUnproven marks a login in which the server's tokens were wrong.
var ErrUnproven = errors.New("the server did not prove its Kerberos identity")

// Ticket lets a client log in to one service, any number of times.
type Ticket struct {
	Client  Principal
	Sealed  messages.Ticket
	Key     types.EncryptionKey
	Expires time.Time
}

// LogIn is the client's side of an exchange, in which the server must prove
// itself too. send delivers a token, and returns the server's answer.
func (t Ticket) LogIn(send func(token []byte) ([]byte, error)) error {
	authenticator, err := t.newAuthenticator()
	if err != nil {
		return err
	}
	request, err := t.request(authenticator, true)
	if err != nil {
		return err
	}
	proof, err := send(request)
	if err != nil {
		return err
	}
	in, err := t.checkProof(proof, authenticator)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnproven, err)
	}
	offer, err := send([]byte{})
	if err != nil {
		return err
	}
	if err := in.checkLayers(offer); err != nil {
		return fmt.Errorf("%w: %w", ErrUnproven, err)
	}
	out := signer{key: in.key, flags: in.flags &^ fromServer, sequence: uint32(authenticator.SeqNumber)}
	choice, err := out.wrap([]byte(layerMessage))
	if err != nil {
		return err
	}
	_, err = send(choice)
	return err
}

func (t Ticket) newAuthenticator() (types.Authenticator, error) {
	if err := checkCipher("the session key", t.Key.KeyType); err != nil {
		return types.Authenticator{}, err
	}
	authenticator, err := types.NewAuthenticator(t.Client.Realm, t.Client.WithoutRealm())
	if err != nil {
		return authenticator, err
	}
	return authenticator, authenticator.GenerateSeqNumberAndSubKey(t.Key.KeyType, len(t.Key.KeyValue))
}

// request makes the first token. With isMutual, it asks the server to prove itself.
func (t Ticket) request(authenticator types.Authenticator, isMutual bool) ([]byte, error) {
	asked := uint32(gssapi.ContextFlagInteg | gssapi.ContextFlagSequence)
	if isMutual {
		asked |= gssapi.ContextFlagMutual
	}
	checksum := make([]byte, checksumBytes)
	binary.LittleEndian.PutUint32(checksum, flagsOffset-4)
	binary.LittleEndian.PutUint32(checksum[flagsOffset:], asked)
	authenticator.Cksum = types.Checksum{CksumType: chksumtype.GSSAPI, Checksum: checksum}
	request, err := messages.NewAPReq(t.Sealed, t.Key, authenticator)
	if err != nil {
		return nil, err
	}
	if isMutual {
		types.SetFlag(&request.APOptions, flags.APOptionMutualRequired)
	}
	message, err := request.Marshal()
	return frame(kindRequest, message), err
}

// checkProof reads an AP-REP, and returns what checks the server's next message.
func (t Ticket) checkProof(token []byte, sent types.Authenticator) (in signer, err error) {
	defer Recover("its answer", &err)
	if len(token) == 0 {
		return in, errors.New("it has refused the ticket, or has no Kerberos set up")
	}
	message, err := unframe(kindReply, token)
	if err != nil {
		return in, err
	}
	var reply messages.APRep
	if err := reply.Unmarshal(message); err != nil {
		return in, err
	}
	plain, err := crypto.DecryptEncPart(reply.EncPart, t.Key, keyusage.AP_REP_ENCPART)
	if err != nil {
		return in, err
	}
	var proof messages.EncAPRepPart
	if err := proof.Unmarshal(plain); err != nil {
		return in, err
	}
	if proof.CTime.Unix() != sent.CTime.Unix() || proof.Cusec != sent.Cusec {
		return in, errors.New("its answer belongs to another login")
	}
	in = signer{key: sent.SubKey, flags: fromServer, sequence: uint32(proof.SequenceNumber)}
	if len(proof.Subkey.KeyValue) > 0 {
		in.key = proof.Subkey
		in.flags |= serverSubkey
	}
	return in, checkCipher("its subkey", in.key.KeyType)
}
