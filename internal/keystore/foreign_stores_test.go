package keystore

import (
	"crypto/x509/pkix"
	"encoding/asn1"
	"os"
	"strings"
	"testing"
)

// The stores in testdata come from keytool and openssl; see make.sh there.

func sample(name, password string) content {
	return must(Store{Location: "testdata/" + name, Password: password}.read())
}

func TestOnlyTrustedEntriesOfACombinedStoreCount(t *testing.T) {
	for name, password := range map[string]string{
		"combined.jks": "naïveté", "combined-aes.p12": password, "combined-3des.p12": password, "no-password.p12": "any",
	} {
		trusted, err := sample(name, password).trusted()
		if err != nil || len(trusted) != 1 || trusted[0].Subject.CommonName != "clients" {
			t.Errorf("%s: %d certificates are trusted, %v", name, len(trusted), err)
		} else if trusted[0].SerialNumber.Sign() >= 0 {
			t.Errorf("%s: the sample has lost its negative serial number", name)
		}
	}
}

func TestKeysOfOtherToolsLoad(t *testing.T) {
	for name, password := range map[string]string{
		"combined.jks": "naïveté", "combined-aes.p12": password, "combined-rc2.p12": password, "3des.pem": password,
	} {
		identity, err := sample(name, password).identity()
		if err != nil || identity.Leaf.Subject.CommonName != "node" {
			t.Errorf("%s: %v", name, err)
		}
		if _, err := sample(name, "wrong").identity(); err == nil || !strings.Contains(err.Error(), "password") {
			t.Errorf("%s with a wrong password: %v", name, err)
		}
	}
}

func TestRefusalOfAStoreGivesTheCommand(t *testing.T) {
	_, chainOnly := sample("chain-only.p12", password).roots()
	_, rc2 := sample("combined-rc2.p12", password).roots()
	_, wide := sample("combined.jks", "пароль").roots()
	_, des := sample("des.pem", password).identity()
	for command, err := range map[string]error{
		"keytool -importcert": chainOnly, "keytool -importkeystore": rc2, "keytool -storepasswd": wide, "openssl pkcs8": des,
	} {
		if err == nil || !strings.Contains(err.Error(), command) {
			t.Errorf("got %v, want advice with %s", err, command)
		}
	}
}

func TestJoinedPEMFiles(t *testing.T) {
	text := sample("3des.pem", password).data
	for _, joined := range []string{strings.TrimSpace(text) + text, "\ufeff" + text + "\ufeff" + text} {
		if certificates, err := pemCertificates(joined); err != nil || len(certificates) != 2 {
			t.Errorf("%d certificates, %v", len(certificates), err)
		}
	}
}

func TestIterationsAreBounded(t *testing.T) {
	parameters := must(asn1.Marshal(derivation{Salt: []byte("salt"), Iterations: maxIterations + 1}))
	algorithm := pkix.AlgorithmIdentifier{Algorithm: []int{1, 2, 840, 113549, 1, 12, 1, 3}}
	algorithm.Parameters.FullBytes = parameters
	if _, err := decrypt(algorithm, make([]byte, 8), password); err == nil || !strings.Contains(err.Error(), "iterations") {
		t.Error(err)
	}
}

func FuzzMarkedCertificates(f *testing.F) {
	f.Add(must(os.ReadFile("testdata/no-password.p12")))
	f.Add(must(os.ReadFile("testdata/combined-3des.p12")))
	f.Fuzz(func(t *testing.T, data []byte) {
		var file pfx
		if _, err := asn1.Unmarshal(data, &file); err != nil {
			return
		}
		certificates, _ := file.markedCertificates(password)
		for _, certificate := range certificates {
			if certificate.Subject.CommonName == "issuer" {
				t.Fatal("a key's chain is trusted")
			}
		}
	})
}
