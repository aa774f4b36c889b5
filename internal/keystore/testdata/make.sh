#!/bin/sh
# Makes the stores in this folder with keytool and openssl. Each combined store has a key
# whose chain ends in CN=issuer, and one trusted-certificate entry, CN=clients.
set -e
export LC_ALL=C.UTF-8
cd "$(dirname "$0")"
rm -f ./*.p12 ./*.jks ./*.pem
work=$(mktemp -d)
new="openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 36500"
$new -subj /CN=issuer -keyout "$work/issuer.key" -out "$work/issuer"
$new -subj /CN=clients -set_serial -5 -keyout "$work/clients.key" -out "$work/clients"
$new -subj /CN=node -CA "$work/issuer" -CAkey "$work/issuer.key" -keyout "$work/node.key" -out "$work/node"
openssl pkcs12 -export -name node -inkey "$work/node.key" -in "$work/node" -certfile "$work/issuer" \
	-passout pass:changeit -out chain-only.p12

combine() {
	file=$1 type=$2 password=$3
	shift 3
	keytool "$@" -importkeystore -srckeystore chain-only.p12 -srcstorepass changeit -srcalias node \
		-destkeystore "$file" -deststoretype "$type" -deststorepass "$password" -destkeypass "$password"
	keytool "$@" -importcert -noprompt -alias clients -file "$work/clients" -keystore "$file" -storepass "$password"
}
combine combined.jks JKS naïveté
combine combined-aes.p12 PKCS12 changeit
combine combined-3des.p12 PKCS12 changeit -J-Dkeystore.pkcs12.certProtectionAlgorithm=PBEWithSHA1AndDESede
combine combined-rc2.p12 PKCS12 changeit -J-Dkeystore.pkcs12.legacy
keytool -J-Dkeystore.pkcs12.certProtectionAlgorithm=NONE -J-Dkeystore.pkcs12.macAlgorithm=NONE \
	-importcert -noprompt -alias clients -file "$work/clients" -keystore no-password.p12 -storepass changeit

encrypt() {
	openssl pkcs8 -topk8 -provider default -provider legacy -v1 "$1" -in "$work/node.key" -passout pass:changeit
	cat "$work/node"
}
encrypt PBE-SHA1-3DES >3des.pem
encrypt PBE-MD5-DES >des.pem
rm -r "$work"
