#!/usr/bin/env bash
# Usage: scripts/dist.sh VERSION OS/ARCH...
# Writes an archive for each platform, and their checksums, into dist/.
set -euo pipefail
shopt -s nullglob
cd "$(dirname "$0")/.."
go=${GO:-go} version=$1
shift
rm -rf dist

for platform; do
	export CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/}
	name=robustmdp-$version-$GOOS-$GOARCH
	"$go" build -trimpath -ldflags "-s -w -X main.version=$version" -o "dist/$name/bin/" ./cmd/robustmdp
	cp -R LICENSE ./*.md docs "dist/$name/"

	# The licences of the code linked in must travel with the binary.
	"$go" list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/robustmdp | sort -u |
		while read -r module folder; do
			for file in "$folder"/{LICEN[CS]E,COPYING,NOTICE}*; do
				[ ! -f "$file" ] || printf '== %s ==\n\n%s\n\n' "$module" "$(<"$file")"
			done
		done >"dist/$name/THIRD_PARTY.txt"

	if [ "$GOOS" = windows ]; then
		(cd dist && zip -qr "$name.zip" "$name")
	else
		tar -C dist -czf "dist/$name.tar.gz" "$name"
	fi
	rm -r "dist/$name"
done
cd dist
shasum -a 256 robustmdp-* | tee SHA256SUMS
