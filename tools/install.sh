#!/usr/bin/env bash
# Installs pinned sets of test tools from conda-forge, each into .tools/<set>.
# Usage: tools/install.sh SET...
set -euo pipefail
cd "$(dirname "$0")/.."

packages() {
  case $1 in
    main) echo cuda-nvcc-tools=13.2.51 cuda-nvdisasm=13.2.51 spirv-tools=2026.2=hb700be7_0 glslang mesa-lavapipe=26.2.3 libvulkan-loader ;;
    # pocl needs an older spirv-tools, so it cannot share the main prefix.
    opencl) echo pocl-cpu=7.1 ;;
    # Only the C headers, which judge our driver bindings; the libraries are far larger.
    driver-headers) echo --no-deps cuda-cudart-dev_linux-64=13.2.51 cuda-crt-dev_linux-64=13.2.51 cuda-cccl_linux-64=13.2 libcublas-dev=13.3.0.5 libvulkan-headers=1.4.341.0 ;;
    lint) echo golangci-lint=2.12.2 ;;
    headers-*) echo "spirv-headers=${1#headers-}" ;;
    cute) echo cuda-version=13.2 cuda-nvcc-tools cuda-nvcc-dev_linux-64 cuda-cudart-dev_linux-64 cutlass=4.3.5 ;;
    triton) echo triton=3.6.0 ;;
    *) echo "unknown tool set: $1" >&2; exit 2 ;;
  esac
}

conda=$(command -v micromamba || command -v mamba || command -v conda || true)
if [ -z "$conda" ]; then
  echo "No micromamba, mamba or conda on PATH: not installing $*. Tests that need these tools will be skipped." >&2
  exit 0
fi

for set in "$@"; do
  pins=$(packages "$set")
  prefix=$PWD/.tools/$set
  [ "$(cat "$prefix/.pins" 2>/dev/null)" = "$pins" ] && continue
  echo "Installing $pins into .tools/$set"
  rm -rf "$prefix"
  # shellcheck disable=SC2086 # pins is a list of words
  "$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge $pins
  echo "$pins" > "$prefix/.pins"
done
