# shellcheck shell=bash disable=SC2154 # scripts/package sets the folders
# A tarball of static commands for arm64, built on any architecture.

# shellcheck source=scripts/packaging/tarball.sh
source "$packaging/tarball.sh"

make_static_tarball arm64
