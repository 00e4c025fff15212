#!/bin/sh
# Runs an ARM program under QEMU, on the CPU that QEMU_CPU names.
#
#   tools/arm/emulate.sh QEMU SYSROOT PROGRAM [ARGUMENT...]
#
# A death test executes its own argv[0], which the kernel cannot do for an ARM
# program. So argv[0] is this script, which then finds the program's name in the
# environment.
set -eu

if [ -z "${SPARSE_MATMUL_EMULATED-}" ]; then
  export SPARSE_MATMUL_QEMU="$1" QEMU_LD_PREFIX="$2" SPARSE_MATMUL_EMULATED="$3"
  shift 3
fi
exec "$SPARSE_MATMUL_QEMU" -0 "$0" "$SPARSE_MATMUL_EMULATED" "$@"
