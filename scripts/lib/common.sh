# shellcheck shell=bash
# Set-up that the scripts share. Messages go to standard error.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/topprof
builds=${TOPPROF_BUILDS:-$root}
go_version=1.26

# shellcheck source=scripts/lib/packages.sh
source "$root/scripts/lib/packages.sh"

say() { printf '==> %s\n' "$*" >&2; }
have() { command -v "$1" >/dev/null; }

die() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
	exit 1
}

# Shows a command's output only if it fails.
quietly() {
	local output
	output=$("$@" 2>&1) && return
	printf '%s\n' "$output" >&2
	return 1
}

as_root() {
	if ((EUID == 0)); then
		"$@"
	elif have sudo; then
		sudo "$@"
	else
		die "there is no sudo; run this as root, then try again: $*"
	fi
}

is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]]; }
is_available() { [[ $(LC_ALL=C apt-cache policy "$1" 2>/dev/null) =~ Candidate:\ [0-9] ]]; }

missing_packages() {
	local entry name choices
	for entry; do
		IFS='|' read -ra choices <<<"$entry"
		for name in "${choices[@]}"; do
			is_installed "$name" && continue 2
			is_available "$name" && break
		done
		echo "$name"
	done | sort -u
}

# The tests start an sshd of their own. Installing the package must not open this machine to logins.
keep_system_sshd_off() {
	say "The system's sshd stays off until you remove /etc/ssh/sshd_not_to_be_run"
	as_root install -D -m 644 /dev/null /etc/ssh/sshd_not_to_be_run
}

install_packages() {
	if ! have apt-get; then
		say "This is not Debian or Ubuntu. Going on as if these were installed: $*"
		return
	fi
	local missing
	[[ -n $(missing_packages "$@") ]] || return 0
	say "Some packages are missing; updating the package lists"
	quietly as_root apt-get update || say "The update failed; trying the lists at hand"
	mapfile -t missing < <(missing_packages "$@")
	if [[ " ${missing[*]} " == *" openssh-server "* ]]; then keep_system_sshd_off; fi
	say "Installing ${missing[*]}"
	quietly as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "${missing[@]}" ||
		die "could not install ${missing[*]}"
}

# use_conda_package NAME PACKAGE VERSION [MORE...]: installs from conda-forge into $cache/NAME-VERSION, and puts that on
# PATH. Fails if it is not there yet and there is no micromamba.
use_conda_package() {
	local prefix=$cache/$1-$3
	if ! compgen -G "$prefix/conda-meta/$2-[0-9]*.json" >/dev/null; then
		have micromamba || return 1
		say "Installing $2 $3 from conda-forge into $prefix"
		quietly micromamba create -y -p "$prefix" -c conda-forge "$2=$3" "${@:4}" || return 1
	fi
	PATH=$prefix/bin:$PATH
}

# fetch_npm_package NAME VERSION: installs into $cache/NAME-VERSION.
fetch_npm_package() {
	local folder=$cache/$1-$2
	[[ -d $folder/node_modules/$1 ]] && return
	have npm || install_packages npm
	say "Installing $1 $2 from npm into $folder"
	mkdir -p "$folder"
	quietly npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund "$1@$2"
}

# Puts a large PDB from a profile-guided MSVC build, and its DLL, into $cache/python314.
fetch_python_pdb() {
	local folder=$cache/python314
	[[ -f $folder/python314.pdb ]] && return
	have micromamba || return 1
	say "Fetching Python's Windows build from conda-forge into $folder"
	# Only downloaded, since installing rewrites paths inside the PDB.
	CONDA_PKGS_DIRS=$folder/download/pkgs MAMBA_ROOT_PREFIX=$folder/download quietly micromamba create -y \
		-p "$folder/download/unused" --platform win-64 -c conda-forge --no-deps --download-only \
		python=3.14.6=h53f6dd8_102_cp314 || return 1
	find "$folder/download/pkgs" '(' -name python314.dll -o -name python314.pdb ')' -exec mv -t "$folder" {} +
	rm -rf "$folder/download"
	[[ -f $folder/python314.pdb ]]
}

has_recent_go() { [[ $(GOTOOLCHAIN=local go version 2>/dev/null) =~ go1\.([0-9]+) ]] && ((BASH_REMATCH[1] >= 21)); }

use_go() {
	has_recent_go && return
	use_conda_package go go-nocgo "$go_version" && return
	local minor
	for minor in {30..21}; do
		if is_installed "golang-1.$minor-go" || is_available "golang-1.$minor-go"; then
			install_packages "golang-1.$minor-go"
			PATH=/usr/lib/go-1.$minor/bin:$PATH
			return
		fi
	done
	say "Go 1.21 or later is missing. Put it on PATH, or install micromamba so that this script can fetch it."
	return 1
}

# Takes the pyspark and Java on PATH, or else conda-forge's.
use_spark() {
	python3 -c 'import pyspark' 2>/dev/null && have java && return
	if use_conda_package pyspark pyspark 4.1 openjdk=21; then
		unset JAVA_HOME SPARK_HOME
		return
	fi
	say "pyspark or Java is missing. Put both on PATH, or install micromamba so that this script can fetch them."
	return 1
}

# Ubuntu's perf command refuses a kernel other than its package's, as in containers and WSL. The program behind it works.
use_perf() {
	perf --version &>/dev/null && return
	local program
	for program in /usr/lib/linux-tools/*/perf; do
		if [[ -x $program ]]; then PATH=${program%/*}:$PATH; fi
	done
}

# configure FOLDER [OPTION...]
configure() {
	local folder=$1 again=()
	shift
	[[ -f $folder/build.ninja ]] && again=(--reconfigure)
	quietly meson setup "${again[@]}" "$@" "$folder" "$root"
}

# build FOLDER [OPTION...]
build() {
	say "Building in $1"
	configure "$@" && quietly ninja -C "$1"
}

release_build=$builds/build-release
build_release() { build "$release_build" --buildtype=release; }
