#!/bin/sh
# Prints the licences of all that is linked into paddock for the present GOOS and GOARCH.
# Run it from the repository's root. It fails if a module has no licence file.
set -eu
export CGO_ENABLED=0 LC_ALL=C

# show TITLE FILE
show() {
	printf '\n%s\n%s\n%s\n\n' "$rule" "$1" "$rule"
	cat "$2"
}

# licences FOLDER lists the licence files in one folder.
licences() {
	ls "$1" | grep -Ei '^(licen[cs]e|copying|notice|patents)([-.].*)?$' | grep -v '\.go$' || true
}

rule=================================================================================
packages=$(go list -pgo=off -deps \
	-f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}|{{.Dir}}|{{$.Dir}}{{end}}{{end}}' ./cmd/paddock)

# A package may be under the licence of any folder from its own up to its module's.
folders=$(echo "$packages" | while IFS='|' read -r module root folder; do
	while [ "$folder" != "$root" ]; do
		echo "$module|$root|${folder#"$root"}"
		folder=${folder%/*}
	done
	echo "$module|$root|"
done | sort -u)

echo "Paddock includes the software below, unchanged, each under its own terms."
echo "A heading names a module and its version. \"go mod download MODULE@VERSION\" fetches its source."
# Some packages of Go leave its licence out of GOROOT. The Go project's modules have the same text.
show "The Go runtime and standard library: LICENSE" "$(go list -m -f '{{.Dir}}' golang.org/x/sys)/LICENSE"
echo "$folders" | while IFS='|' read -r module root below; do
	files=$(licences "$root$below")
	if [ -z "$files$below" ]; then
		echo "notices: $module has no licence file" >&2
		exit 1
	fi
	for file in $files; do
		show "$module: ${below:+${below#/}/}$file" "$root$below/$file"
	done
	# Its LICENSE only offers a choice of two. Paddock takes the FreeType License, which asks for this credit.
	if [ "${module% *}$below" = github.com/golang/freetype ]; then
		show "$module: licenses/ftl.txt" "$root/licenses/ftl.txt"
		printf '\nPortions of this software are based on the work of the FreeType Team (www.freetype.org).\n'
	fi
done
