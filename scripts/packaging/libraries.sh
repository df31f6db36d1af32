# shellcheck shell=bash disable=SC2154 # the caller sets the toolchain
# Builds the libraries of which Debian has no static form that we can use. Each recipe takes the unpacked source's
# folder, and reads:
#   cc         an array: the compiler and its flags for the target
#   ar         the target's archiver
#   prefix     the folder whose include and lib get the result, and hold what the library needs
#   cmake_system   CMake's name for the target's system

# compile_library NAME FLAG... -- FILE...
compile_library() (
	local name=$1 flags=() objects
	shift
	while [[ $1 != -- ]]; do flags+=("$1") && shift; done
	objects=$(mktemp -d)
	trap 'rm -rf "$objects"' EXIT
	cd "$objects" || exit
	printf '%s\0' "${@:2}" | quietly xargs -0 -n 1 -P "$(nproc)" "${cc[@]}" -O2 "${flags[@]}" -c
	"$ar" rcsD "$prefix/lib/lib$name.a" ./*.o
)

# describe_library NAME [NEEDED...]: for pkg-config.
describe_library() {
	mkdir -p "$prefix/lib/pkgconfig"
	printf 'Name: %s\nDescription: %s\nVersion: 0\nLibs: %s\n' "$1" "$1" "${*/#/-l}" >"$prefix/lib/pkgconfig/lib$1.pc"
}

build_cjson() {
	compile_library cjson -- "$1/cJSON.c"
	cp "$1/cJSON.h" "$prefix/include"
	describe_library cjson
}

# The decoder needs only Zycore's headers, while Zydis's own build asks for all of Zycore.
build_zydis() {
	compile_library Zydis -DNDEBUG -DZYDIS_STATIC_BUILD -DZYCORE_STATIC_BUILD -I "$1/include" -I "$1/src" -- "$1"/src/*.c
	cp -r "$1/include/Zydis" "$prefix/include"
}

# build_curl FOLDER OPTION...: HTTP only. The options choose TLS and the resolver.
build_curl() {
	quietly cmake -S "$1" -B "$1/build" -G Ninja -DCMAKE_BUILD_TYPE=MinSizeRel -DCMAKE_SYSTEM_NAME="$cmake_system" \
		-DCMAKE_C_COMPILER="${cc[0]}" -DCMAKE_C_FLAGS="${cc[*]:1}" -DCMAKE_AR="$(command -v "$ar")" \
		-DCMAKE_FIND_ROOT_PATH="$prefix" -DCMAKE_FIND_ROOT_PATH_MODE_{INCLUDE,LIBRARY,PACKAGE}=ONLY \
		-DCMAKE_PREFIX_PATH=/ -D{BUILD_SHARED_LIBS,BUILD_CURL_EXE,BUILD_TESTING,PICKY_COMPILER,USE_LIBIDN2}=OFF \
		-DCURL_USE_{LIBPSL,LIBSSH2}=OFF -DHTTP_ONLY=ON -DCURL_DISABLE_{ALTSVC,COOKIES,DOH,HSTS,NETRC,NTLM}=ON \
		-DCURL_CA_{BUNDLE,PATH}=none "${@:2}"
	quietly ninja -C "$1/build"
	cp "$1/build/lib/libcurl.a" "$prefix/lib"
	cp -r "$1/include/curl" "$prefix/include"
	describe_library curl
}
