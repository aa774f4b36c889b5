package shell

import (
	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/kerberos"
)

func (t *Target) usesKerberos() bool { return t.Kerberos || t.Keytab+t.Principal+t.Service != "" }

func (t *Target) kerberosOption() (client.Option, error) {
	login, err := kerberos.New(kerberos.Config{Keytab: t.Keytab, Principal: t.Principal, Service: t.Service})
	if err != nil {
		return nil, &ExitError{ExitDenied, err}
	}
	return client.WithSASLMechanism(login), nil
}
