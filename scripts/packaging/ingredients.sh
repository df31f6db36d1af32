# shellcheck shell=bash disable=SC2154 # the caller sets sysroot, and prefix to its usr
# Puts Debian's packages and sources into a sysroot. Each leaves its copyright file, and a line in $sysroot/packages
# with its name, source package and version, from which the licences are written.

# shellcheck source=scripts/packaging/apt.sh
source "$packaging/apt.sh"
# shellcheck source=scripts/packaging/libraries.sh
source "$packaging/libraries.sh"

# shellcheck disable=SC2016 # dpkg expands them
package_line='${Package} ${source:Package} ${source:Version}\n'

# add_package FILE [TAR_ARGUMENT...]
add_package() {
	dpkg-deb --fsys-tarfile "$1" | tar -x -C "$sysroot" "${@:2}"
	dpkg-deb --show --showformat "$package_line" "$1" >>"$sysroot/packages"
}

# note_installed_package PACKAGE: for a compiler's own libraries, which stay where they are.
note_installed_package() {
	install -D -m 644 "/usr/share/doc/$1/copyright" "$prefix/share/doc/$1/copyright"
	dpkg-query --show --showformat "$package_line" "$1" >>"$sysroot/packages"
}

# note_source SOURCE: of one that is unpacked in $sysroot/downloads.
note_source() {
	local debian=$sysroot/downloads/$1/debian
	install -D -m 644 "$debian/copyright" "$prefix/share/doc/$1/copyright"
	echo "$1 $1 $(dpkg-parsechangelog -l "$debian/changelog" -S Version)" >>"$sysroot/packages"
}

# add_source SOURCE: unpacks it into $sysroot/downloads/SOURCE.
add_source() {
	unpack_source "$sysroot/downloads" "$1"
	note_source "$1"
}

# refresh_sysroot INGREDIENTS COMMAND...: runs the command to fill a new sysroot when the ingredients have changed, as
# when Debian has updated one of its parts or a recipe differs. The old one stays usable until the new one is whole.
refresh_sysroot() {
	[[ -f $sysroot/ingredients && $(<"$sysroot/ingredients") == "$1" ]] && return
	say "Fetching and building the libraries in $sysroot"
	local final=$sysroot
	local sysroot=$final.new prefix=$final.new/usr
	local cc=("${cc[@]//"$final"/$sysroot}")
	rm -rf "$sysroot"
	mkdir -p "$prefix"/{include,lib}
	"${@:2}"
	rm -rf "$sysroot/downloads" "$final"
	echo "$1" >"$sysroot/ingredients"
	mv "$sysroot" "$final"
}
