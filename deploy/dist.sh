#!/bin/sh
# Builds the release files into dist/. "make dist" runs it from the repository's root.
#   VERSION    default: the latest v* tag, as git describes it, or else the binary's own
#   PLATFORMS  default: Linux and macOS on amd64 and arm64
#   ALLOW_VULNERABLE=1 builds even if "make vuln" finds known faults, or cannot look for them
set -eu
umask 022

platforms=${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}
case $platforms in
*linux*) command -v dpkg-deb >/dev/null || { echo "dist: the Linux packages need dpkg-deb" >&2; exit 1; } ;;
esac
if [ "${ALLOW_VULNERABLE:-}" != 1 ] && ! make --no-print-directory vuln >&2; then
	echo "dist: $(go env GOVERSION) or a module has known faults, or they could not be looked up; see above." >&2
	echo "dist: update it, or set ALLOW_VULNERABLE=1 to build all the same." >&2
	exit 1
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export CGO_ENABLED=0

go build -trimpath -o "$work/paddock" ./cmd/paddock
mkdir "$work/completions"
for shell in bash zsh fish; do
	"$work/paddock" completion "$shell" >"$work/completions/paddock.$shell"
done
version=${VERSION:-$(git describe --tags --match 'v[0-9]*' 2>/dev/null || "$work/paddock" version | cut -d ' ' -f 2)}
version=${version#v}
case $version in
[!0-9]* | *[!0-9A-Za-z.+~-]*) echo "dist: version '$version' is not like 1.2.3 or 1.2.3-rc1" >&2; exit 1 ;;
esac
info=$(go list -m)/internal/buildinfo
stamp="-X $info.version=$version $(git log -1 --format="-X $info.commit=%H -X $info.date=%cI" 2>/dev/null || true)"

# deb FOLDER ARCH packages the content of an archive.
deb() {
	root=$work/deb-$2
	share=$root/usr/share
	mkdir -p "$root/DEBIAN" "$root/etc/paddock" "$root/usr/bin" "$root/usr/lib/systemd/system" "$share/doc/paddock" \
		"$share/bash-completion/completions" "$share/zsh/vendor-completions" "$share/fish/vendor_completions.d"
	cp "$1/paddock" "$root/usr/bin/"
	cp deploy/zoo.cfg "$root/etc/paddock/"
	cp deploy/paddock.service "$root/usr/lib/systemd/system/"
	cp -R "$1/docs" "$1/deploy" "$share/doc/paddock/"
	cat LICENSE "$1/THIRD_PARTY_NOTICES" >"$share/doc/paddock/copyright"
	cp "$1/completions/paddock.bash" "$share/bash-completion/completions/paddock"
	cp "$1/completions/paddock.zsh" "$share/zsh/vendor-completions/_paddock"
	cp "$1/completions/paddock.fish" "$share/fish/vendor_completions.d/"
	cp deploy/debian/* "$root/DEBIAN/"
	# To dpkg, a release candidate sorts before its release only with a tilde.
	sed -e "s/@VERSION@/$(echo "$version" | sed 's/-\([a-z]\)/~\1/; s/-/+/g')/" -e "s/@ARCH@/$2/" \
		-e "s/@SIZE@/$(du -sk "$root" | cut -f 1)/" deploy/debian/control >"$root/DEBIAN/control"
	dpkg-deb --root-owner-group -Zgzip --build "$root" "dist/paddock_${version}_$2.deb" >/dev/null
}

rm -rf dist
mkdir dist
for platform in $platforms; do
	os=${platform%/*} arch=${platform#*/}
	name=paddock_${version}_${os}_$arch
	echo "building $name"
	mkdir -p "$work/$name/deploy"
	GOOS=$os GOARCH=$arch go build -trimpath -ldflags "-s -w $stamp" -o "$work/$name/paddock" ./cmd/paddock
	GOOS=$os GOARCH=$arch deploy/notices.sh >"$work/$name/THIRD_PARTY_NOTICES"
	cp -R LICENSE docs "$work/completions" "$work/$name/"
	cp -R deploy/zoo.cfg deploy/paddock.service deploy/kubernetes.yaml deploy/chart deploy/monitoring \
		"$work/$name/deploy/"
	tar -C "$work" --owner=0 --group=0 -czf "dist/$name.tar.gz" "$name"
	if [ "$os" = linux ]; then
		deb "$work/$name" "$arch"
	fi
done
cd dist
sha256sum paddock_* >SHA256SUMS
cat SHA256SUMS
