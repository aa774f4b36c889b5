package shell

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"os"
)

// loadTLS reads the PEM files of the flags that begin with flag. Each may be empty.
func loadTLS(flag, caFile, certFile, keyFile string) (*tls.Config, error) {
	if keyFile != "" && certFile == "" {
		return nil, Usagef("%s-key needs %s-cert", flag, flag)
	}
	settings := &tls.Config{}
	if caFile != "" {
		pem, err := os.ReadFile(caFile)
		if err != nil {
			return nil, Usagef("%s-ca: %w", flag, err)
		}
		settings.RootCAs = x509.NewCertPool()
		if !settings.RootCAs.AppendCertsFromPEM(pem) {
			return nil, Usagef("%s-ca: %s holds no PEM certificate", flag, caFile)
		}
	}
	if certFile != "" {
		pair, err := tls.LoadX509KeyPair(certFile, cmp.Or(keyFile, certFile))
		if err != nil {
			return nil, Usagef("%s-cert: %w", flag, err)
		}
		settings.Certificates = []tls.Certificate{pair}
	}
	return settings, nil
}
