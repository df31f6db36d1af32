# shellcheck shell=bash disable=SC2154,SC2034 # variables are shared with the other packaging files
# A folder with the headers and static libraries of one Linux architecture. Clang compiles against nothing else, so
# what is listed here is all that can be linked in, and the licences follow from it.

# shellcheck source=scripts/packaging/ingredients.sh
source "$packaging/ingredients.sh"

sysroot_sources=(cjson curl zydis)

# The packages that only hold another's copyright file come last.
sysroot_packages() {
	local gcc
	gcc=$(gcc -dumpversion)
	echo libc6-dev linux-libc-dev "libgcc-$gcc-dev" "libstdc++-$gcc-dev" "llvm-$(llvm_release)-dev" \
		libarchive-dev libbz2-dev libc-ares-dev libdeflate-dev libdw-dev libelf-dev libiberty-dev liblzma-dev \
		libmbedtls-dev libprotobuf-c-dev libzstd-dev libzycore-dev nettle-dev zlib1g-dev "gcc-$gcc-base" libbz2-1.0
}

llvm_release() { clang -dumpversion | cut -d . -f 1; }

# use_toolchain ARCHITECTURE
use_toolchain() {
	triple=$(dpkg-architecture -a "$1" -q DEB_HOST_GNU_TYPE 2>/dev/null)
	# Debian's cross compilers conflict with gcc-multilib; its cross linkers do not.
	install_packages "binutils-${triple//_/-}"
	sysroot=$cache/packaging/$1
	prefix=$sysroot/usr
	target_flags=("--target=$triple" "--sysroot=$sysroot" -fPIE -fstack-protector-strong -ffunction-sections
		-fdata-sections)
	cc=(clang "${target_flags[@]}")
	ar=$triple-ar
	cmake_system=Linux
}

unpack_packages() {
	local file
	for file in "$sysroot"/downloads/*.deb; do
		local wanted=()
		[[ $file == */llvm-*-dev_* ]] && wanted=(--wildcards '*/llvm/Demangle/*' '*/libLLVMDemangle.a' '*/copyright')
		add_package "$file" "${wanted[@]}"
	done
	# Nothing may pick a shared library, not even a configure check.
	find "$sysroot" -name '*.so' -not -type d -delete
	mv "$prefix/include/llvm-$(llvm_release)/llvm" "$prefix/include"
	mv "$prefix/lib/llvm-$(llvm_release)/lib/libLLVMDemangle.a" "$prefix/lib"
}

build_libraries() {
	local name sources=$sysroot/downloads
	for name in "${sysroot_sources[@]}"; do add_source "$name"; done
	build_cjson "$sources/cjson"
	build_zydis "$sources/zydis"
	# glibc's resolver and OpenSSL load plug-ins; c-ares and Mbed TLS do not.
	build_curl "$sources/curl" -DENABLE_ARES=ON -DCURL_USE_MBEDTLS=ON -DCMAKE_EXE_LINKER_FLAGS=-static \
		-DCMAKE_LIBRARY_ARCHITECTURE="$triple" -DHAVE_{GETPWUID,GETPWUID_R}=0
}

fill_sysroot() {
	fetch_packages "$sysroot/downloads" "$@"
	unpack_packages
	build_libraries
}

# use_sysroot ARCHITECTURE
use_sysroot() {
	local packages ingredients
	use_toolchain "$1"
	use_private_apt "$1"
	read -ra packages <<<"$(sysroot_packages)"
	ingredients=$(
		package_files "${packages[@]}"
		source_files "${sysroot_sources[@]}"
		cat "$packaging"/{ingredients,libraries,sysroot}.sh | sha256sum
	)
	refresh_sysroot "$ingredients" fill_sysroot "${packages[@]}"
}
