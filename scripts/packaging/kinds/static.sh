# shellcheck shell=bash disable=SC2154 # scripts/package sets the folders
# A tarball of static commands for this machine's architecture.

# shellcheck source=scripts/packaging/tarball.sh
source "$packaging/tarball.sh"

have dpkg || die "needs Debian"
make_static_tarball "$(dpkg --print-architecture)"
