# shellcheck shell=bash disable=SC2154,SC2034 # variables are shared with the other packaging files
# A folder with the headers and static libraries for 64-bit Windows, beside those that mingw-w64 brings.

# shellcheck source=scripts/packaging/ingredients.sh
source "$packaging/ingredients.sh"
# shellcheck source=scripts/packaging/windows/libraries.sh
source "$packaging/windows/libraries.sh"

# The win32 variant of GCC has a C++ library that needs no POSIX threads.
toolchain_packages=(gcc-mingw-w64-x86-64-win32 g++-mingw-w64-x86-64-win32 mingw-w64-x86-64-dev)
sysroot_packages=(libz-mingw-w64-dev libzycore-dev)
sysroot_sources=(bzip2 cjson elfutils libarchive libdeflate libiberty libzstd protobuf-c xz-utils zydis)

triple=x86_64-w64-mingw32
sysroot=$cache/packaging/windows
prefix=$sysroot/usr
target_flags=(
	-isystem "$prefix/include" -fstack-protector-strong
	# GCC spills AVX registers to a stack that it cannot align on Windows.
	'-Wa,-muse-unaligned-vector-move'
	# Without these the headers declare functions of DLLs.
	-DCJSON_HIDE_SYMBOLS -DLIBARCHIVE_STATIC -DZYCORE_STATIC_BUILD -DZYDIS_STATIC_BUILD
	# libelf.h expects them.
	-Duid_t=short -Dgid_t=short
)
cc=("$triple-gcc-win32" "${target_flags[@]}")
ar=$triple-ar

# The release that llvm-dev stands for, so that names are demangled as on Linux.
llvm_source() { private_apt cache depends llvm-dev | sed -n 's/.*Depends: llvm-\([0-9]*\)-dev$/llvm-toolchain-\1/p'; }

# All of LLVM would take a gigabyte. Debian's patches do not touch these folders.
add_llvm_demangle() {
	local folder=$sysroot/downloads/$1
	fetch_newest_source "$sysroot/downloads" "$1"
	mkdir "$folder"
	tar -xf "$folder"_*.debian.tar.* -C "$folder"
	tar -xf "$folder"_*.orig.tar.xz -C "$folder" --strip-components=1 --wildcards '*/llvm/'{lib,include/llvm}'/Demangle/*'
	note_source "$1"
}

add_binary_packages() {
	local downloads=$sysroot/downloads
	fetch_packages "$downloads" "${sysroot_packages[@]}"
	add_package "$downloads"/libzycore-dev_*.deb --wildcards '*/include/*' '*/copyright'
	add_package "$downloads"/libz-mingw-w64-dev_*.deb --transform "s,/$triple/,/," \
		--wildcards "*/$triple/include/*" "*/$triple/lib/libz.a" '*/copyright'
	describe_library z
	mv "$prefix"/lib/pkgconfig/{libz,zlib}.pc
}

# fill_sysroot LLVM_SOURCE
fill_sysroot() {
	local name sources=$sysroot/downloads
	for name in "${toolchain_packages[@]}"; do note_installed_package "$name"; done
	add_binary_packages
	for name in "${sysroot_sources[@]}"; do add_source "$name"; done
	add_llvm_demangle "$1"
	build_bzip2 "$sources/bzip2"
	build_cjson "$sources/cjson"
	build_demanglers "$sources/libiberty"
	build_libdeflate "$sources/libdeflate"
	build_llvm_demangle "$sources/$1/llvm"
	build_lzma "$sources/xz-utils"
	build_protobuf_c "$sources/protobuf-c"
	build_zstd "$sources/libzstd"
	build_zydis "$sources/zydis"
	build_libarchive "$sources/libarchive"
	build_elfutils "$sources/elfutils"
}

use_windows_sysroot() {
	local llvm ingredients
	have dpkg || die "needs Debian"
	install_packages bzip2 dpkg-dev xz-utils "${toolchain_packages[@]}"
	use_private_apt "$(dpkg --print-architecture)"
	llvm=$(llvm_source)
	ingredients=$(
		dpkg-query --show "${toolchain_packages[@]}"
		package_files "${sysroot_packages[@]}"
		source_files "${sysroot_sources[@]}" "$llvm"
		cd "$packaging" && cat {ingredients,libraries}.sh windows/{libraries.sh,sysroot.sh,*.h,elfutils/*} | sha256sum
	)
	refresh_sysroot "$ingredients" fill_sysroot "$llvm"
}
