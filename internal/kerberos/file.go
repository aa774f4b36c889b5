package kerberos

import (
	"fmt"
	"io"
	"os"
)

const maxFileBytes = 4 << 20

// ReadFile reads a keytab, a credential cache or a krb5.conf.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(content) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than %d bytes", path, maxFileBytes)
	}
	return content, err
}
