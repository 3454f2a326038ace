#!/usr/bin/env bash
# Installs pinned sets of test tools, each into .tools/<set>. They come from conda-forge, which also supplies
# the pip for those whose list starts with "wheels".
# Usage: tools/install.sh SET...
set -euo pipefail
cd "$(dirname "$0")/.."

packages() {
  case $1 in
    main) echo spirv-tools=2026.4=h7148c6a_0 glslang mesa-lavapipe=26.2.3 libvulkan-loader ;;
    cuda) echo wheels nvidia-cuda-nvcc==13.5.37 nvidia-cuda-nvdisasm==13.5.37 nvidia-cuda-cccl==13.3.5.0.6 ;;
    # The ptxas of deployed drivers.
    cuda-13.0) echo wheels nvidia-cuda-nvcc==13.0.88 ;;
    pip) echo python=3.12 pip ;;
    vulkan-layers) echo vulkan-validation-layers=1.4.341.0 ;;
    # pocl needs an older spirv-tools, so it cannot share the main prefix.
    opencl) echo pocl-cpu=7.1 ;;
    # Only the C headers, which judge our driver bindings; the libraries are far larger.
    driver-headers) echo --no-deps cuda-cudart-dev_linux-64=13.2.51 cuda-crt-dev_linux-64=13.2.51 cuda-cccl_linux-64=13.2 libcublas-dev=13.3.0.5 libvulkan-headers=1.4.341.0 ;;
    lint) echo golangci-lint=2.12.2 ;;
    headers-*) echo "spirv-headers=${1#headers-}" ;;
    cute) echo cuda-version=13.2 cuda-nvcc-tools cuda-nvcc-dev_linux-64 cuda-cudart-dev_linux-64 cutlass=4.3.5 ;;
    transformers) echo python=3.13 transformers=5.9.0 pytorch-cpu=2.14.1 ;;
    triton) echo triton=3.6.0 ;;
    *) echo "unknown tool set: $1" >&2; exit 2 ;;
  esac
}

conda=$(command -v micromamba || command -v mamba || command -v conda || true)
if [ -z "$conda" ]; then
  echo "No micromamba, mamba or conda on PATH: not installing $*. Tests that need these tools will be skipped." >&2
  exit 0
fi

install() {
  local pins prefix=$PWD/.tools/$1
  pins=$(packages "$1")
  [ "$(cat "$prefix/.pins" 2>/dev/null)" = "$pins" ] && return
  echo "Installing $pins into .tools/$1"
  rm -rf "$prefix"
  # shellcheck disable=SC2086 # pins is a list of words
  if [[ $pins = "wheels "* ]]; then
    install pip
    .tools/pip/bin/python -m pip install --quiet --no-deps --only-binary :all: --root-user-action ignore --target "$prefix" ${pins#wheels }
  else
    "$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge $pins
  fi
  if [ "$1" = vulkan-layers ]; then
    # The manifest leaves its library to the system's search, which does not look here.
    sed -i.bak 's#"library_path": "#&../../../lib/#' "$prefix"/share/vulkan/explicit_layer.d/*.json
  fi
  echo "$pins" > "$prefix/.pins"
}

for set in "$@"; do
  install "$set"
done
