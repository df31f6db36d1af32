# shellcheck shell=bash disable=SC2154 # variables are shared with the other packaging files
# Builds the commands against a sysroot.

meson_list() { printf "[%s]" "$(printf "'%s', " "$@")"; }

# cross_build FOLDER CROSS_FILE_TEXT [OPTION...]
cross_build() {
	local settings
	# Meson reads a cross file only once, and does not see a library replaced by one with an older date.
	settings=$(echo "$2" && sed 's/^/# /' "$sysroot/ingredients")
	if [[ ! -f $1/cross.ini || $(<"$1/cross.ini") != "$settings" ]]; then
		rm -rf "$1"
		mkdir -p "$1"
		echo "$settings" >"$1/cross.ini"
	fi
	build "$1" --cross-file "$1/cross.ini" --buildtype=release -Dstatic=true -Dunit_tests=disabled \
		-Dlibarchive=enabled -Dmsvc_demangle=enabled -Dllvm_prefix="$prefix" "${@:3}"
}
