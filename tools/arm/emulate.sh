#!/bin/sh
# Runs an ARM64 program under QEMU, on the CPU that QEMU_CPU names.
#
#   tools/arm/emulate.sh SYSROOT PROGRAM [ARGUMENT...]
#
# A death test executes its own argv[0], which the kernel cannot do for an ARM
# program. So argv[0] is this script, which then finds the program's name in the
# environment.
set -eu

if [ -z "${SPARSE_MATMUL_EMULATED-}" ]; then
  export QEMU_LD_PREFIX="$1" SPARSE_MATMUL_EMULATED="$2"
  shift 2
fi
exec qemu-aarch64 -0 "$0" "$SPARSE_MATMUL_EMULATED" "$@"
