#!/bin/sh
# Runs a Windows program: tools/cross/wine.sh PROGRAM [ARGUMENT...]
#
# Debian's Wine reserves no addresses ahead of the heap. At a random address, the
# heap takes one that Windows needs about once in a few thousand starts.
exec setarch --addr-no-randomize wine "$@"
