# shellcheck shell=bash disable=SC2034
# Debian's packages. "a|b" means a where the distribution has it, or else b.

build_packages=(
	gcc libc6-dev meson ninja-build pkg-config protobuf-c-compiler
	libcjson-dev libdeflate-dev libdw-dev libelf-dev libiberty-dev liblzma-dev libprotobuf-c-dev libzstd-dev
	libbz2-dev libzydis-dev zlib1g-dev libarchive-dev libcurl4-openssl-dev
)

lint_packages=(
	'clang-format-14|clang-format' 'clang-tidy-14|clang-tidy' flake8 git g++ libcmocka-dev llvm-dev mypy nodejs
	gcc-mingw-w64-x86-64-win32 shellcheck
)

perf_packages=('linux-perf|linux-tools-generic')

test_packages=(
	'clang-14|clang' 'llvm-14|llvm' 'gcc-12|gcc'
	"${perf_packages[@]}" python3-pytest python3-pytest-xdist
	binutils 'binutils-gold|binutils' clang 'clang-19|clang' dwz elfutils g++ libc6-dbg lld 'lld-19|lld' 'llvm-19|llvm'
	'bolt-19|llvm-bolt' 'libclang-rt-19-dev|libclang-rt-dev' mold cmark-gfm xz-utils zstd
	'google-perftools|libgoogle-perftools-dev' libgoogle-perftools-dev nodejs time
	file gcc-mingw-w64-x86-64-win32 gcab 'p7zip-full|7zip'
	libc6-dev-i386 gcc-multilib
	man-db shellcheck zsh
	bzip2 debuginfod openssh-client openssh-server parallel zip
	chromium chromium-driver firefox-esr python3-selenium
)

# Without its preloader, wine fails about one start in 7,000: Linux may put the heap on a page that Windows fixes.
wine_packages=(wine wine64 wine64-preloader openssl unzip)

fuzz_packages=(clang gcc-mingw-w64-x86-64-win32 'libclang-rt-dev|clang' lld llvm python3-pytest zstd)

bench_packages=(
	"${perf_packages[@]}" g++ 'llvm-19|llvm' python3 'python3.11-dbg|python3-dbg' time clang-19 gcc-12 libstb-dev
	libc6-dbg bolt-19 duktape-dev g++-12 libclang-rt-19-dev libtomlplusplus-dev lld-19 parallel valgrind
)
