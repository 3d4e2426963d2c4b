#!/usr/bin/env bash
# Builds distract-VERSION-TARGET.tar.gz and its checksum, in the given folder or in dist/. Beside it goes the Python
# wheel for this machine, which needs maturin (see scripts/requirements.txt).
# The archive has all the programs, shell completions, the manual, the manifests and the model adapters.
set -euo pipefail
out=$(mkdir -p "${1:-dist}" && cd "${1:-dist}" && pwd)
cd "$(dirname "$0")/.."

staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT
cargo install --locked --path . --root "$staging/all" --no-track --target-dir "${CARGO_TARGET_DIR:-target}"

distract=$staging/all/bin/distract
name=distract-$("$distract" --version | cut -d ' ' -f 2)-$(rustc --print host-tuple)
strip "$staging"/all/bin/*
mkdir "$staging/all/completions"
for shell in bash zsh fish; do
    "$distract" completions "$shell" >"$staging/all/completions/distract.$shell"
done
git ls-files -z README.md LICENSE docs datasets examples pipelines scripts/adapters scripts/stages |
    tar --create --null --files-from - | tar --extract --directory "$staging/all"

mv "$staging/all" "$staging/$name"
tar --create --gzip --file "$out/$name.tar.gz" --directory "$staging" "$name"
(cd "$out" && sha256sum "$name.tar.gz" >"$name.tar.gz.sha256")
echo "$out/$name.tar.gz"

maturin build --release --out "$out"
