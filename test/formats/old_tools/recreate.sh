#!/bin/sh
# Recreates the files here, which today's tools cannot write. Run it in this folder, with Debian's
# clang-14, lld-22 and clang-22, and with CUDA 12.8's ptxas and fatbinary first on PATH.
set -e
for version in 2 3; do
  clang-14 --target=amdgcn-amd-amdhsa -mcpu=gfx906:sramecc-:xnack+ -mcode-object-version=$version \
    -nogpulib -O2 -fno-ident -x cl -c ../kernels.c -o k.o
  ld.lld-22 -shared -z max-page-size=256 k.o -o code_object_v$version.hsaco
done
clang-22 --target=nvptx64-nvidia-cuda -march=sm_75 --cuda-feature=+ptx63 -O2 -S ../kernels.c -o k.ptx
for sm in sm_75 sm_90a sm_120 sm_120a; do ptxas -arch=$sm k.ptx -o cuda_12_8.$sm.cubin; done
fatbinary --64 --create=cuda_12_8.fatbin --compress-all --image3=kind=ptx,sm=75,file=k.ptx \
  --image3=kind=elf,sm=90a,file=cuda_12_8.sm_90a.cubin
rm k.o k.ptx
