#!/usr/bin/env bash
# Copies a release of the Khronos grammars into grammar/, regenerates isa/ and prints the review.
# Usage: tools/update-spirv.sh DIR [TOOLS], where DIR is SPIRV-Headers or its unified1 folder,
# and TOOLS the version of spirv-tools that is to judge it.
set -euo pipefail

from=${1:-}
if [ -d "$from/include/spirv/unified1" ]; then
  from=$from/include/spirv/unified1
fi
if [ ! -f "$from/spirv.core.grammar.json" ]; then
  echo "usage: make update-spirv FROM=DIR, where DIR is SPIRV-Headers or its folder with spirv.core.grammar.json" >&2
  exit 2
fi
from=$(cd "$from" && pwd)
cd "$(dirname "$0")/.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
go build -o "$work/" ./cmd/isagen
cp -R grammar "$work/old"

# Generating first means that a faulty release changes nothing.
"$work/isagen" --grammar "$from"
for file in "$from"/spirv.core.grammar.json "$from"/extinst.*.grammar.json "$from"/../spir-v.xml "$from"/spir-v.xml; do
  if [ -f "$file" ]; then cp "$file" grammar/; fi
done
# The registry of tools, spir-v.xml, lies above the folder that the first run read; and overlays follow the grammar too.
go generate ./tools
if [ -n "${2:-}" ]; then
  sed "s/spirv-tools=[^ ]*/spirv-tools=$2/" tools/install.sh > "$work/install.sh"
  cat "$work/install.sh" > tools/install.sh
fi
"$work/isagen" review "$work/old" grammar
