# shellcheck shell=bash disable=SC2154 # scripts/package sets the folders
# A zip file of the commands for 64-bit Windows.

# shellcheck source=scripts/packaging/windows/commands.sh
source "$packaging/windows/commands.sh"
# shellcheck source=scripts/packaging/licences.sh
source "$packaging/licences.sh"

name=topprof-$version-windows-x64
stage=$windows_build/$name
installed=$windows_build/installed

with_crlf() { sed 's/$/\r/' "$1"; }

install_packages zip
build_windows_commands

say "Packaging"
rm -rf "$installed" "$stage" "$stage.zip"
quietly meson install -C "$windows_build" --no-rebuild --destdir "$installed"
install -D -t "$stage" "$installed"/bin/*.exe
SOURCE_DATE_EPOCH=0 "$triple-strip" "$stage"/*.exe
copy_manual "$stage"
with_crlf LICENSE >"$stage/LICENSE.txt"
with_crlf "$packaging/windows/readme.txt" >"$stage/README.txt"
write_licences "$stage/licences"
write_own_source "$stage/licences/topprof-source.tar.gz"
write_sources "$stage/licences" "$stage-lgpl-sources.tar"
(cd "$windows_build" && find "$name" | LC_ALL=C sort | zip -qX "$name.zip" -@)
echo "$stage.zip"
