# shellcheck shell=bash disable=SC2154 # scripts/package sets the folders
# Fetches Debian's sources, and packages of any architecture, from the archives that this machine uses. apt gets a
# state folder of its own, so the machine's sources, architectures and installed packages stay as they are.

private_apt() { LC_ALL=C "apt-$1" -c "$apt_state/apt.conf" "${@:2}"; }

debian_archives() {
	# shellcheck disable=SC2016 # apt expands them
	apt-get indextargets --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' 'Origin: Debian' 'Component: main' \
		'Created-By: Packages' | sort -u
}

# use_private_apt ARCHITECTURE
use_private_apt() {
	[[ -n $(debian_archives) ]] || quietly as_root apt-get update || true
	[[ -n $(debian_archives) ]] || die "needs Debian, and apt knows no Debian archive here"
	apt_state=$cache/packaging/apt-$1
	mkdir -p "$apt_state"/{lists/partial,archives/partial,empty}
	# Checkouts share the cache, so one run at a time works on an architecture.
	exec 9>"$apt_state/run.lock"
	flock 9
	debian_archives | sed 's/.*/deb &\ndeb-src &/' >"$apt_state/sources.list"
	# The machine's hooks are cleared, since they act on the machine's own state.
	cat >"$apt_state/apt.conf" <<-END
		#clear APT::Update;
		#clear APT::Architectures;
		APT { Architecture "$1"; Architectures { "$1"; }; Sandbox::User "$(id -un)"; };
		Acquire { Languages "none"; Retries "3"; };
		Dir::Etc { sourcelist "$apt_state/sources.list"; sourceparts "$apt_state/empty"; };
		Dir::State { lists "$apt_state/lists"; status "/dev/null"; };
		Dir::Cache "$apt_state";
		Dir::Cache { pkgcache "pkgcache.bin"; srcpkgcache ""; };
	END
	quietly private_apt get update || say "The update failed; trying the lists at hand"
}

# fetch_packages FOLDER PACKAGE...: without their dependencies.
fetch_packages() (
	mkdir -p "$1"
	cd "$1" || exit
	quietly private_apt get download "${@:2}"
)

# fetch_sources FOLDER SOURCE[=VERSION]...
fetch_sources() (
	mkdir -p "$1"
	cd "$1" || exit
	quietly private_apt get source -qq --download-only --only-source "${@:2}"
)

# fetch_newest_source FOLDER SOURCE: a mirror may list an update before it has the files.
fetch_newest_source() {
	local release
	fetch_sources "$1" "$2" && return
	for release in $(private_apt cache showsrc --only-source "$2" | sed -n 's/^Version: //p' | sort -ruV); do
		rm -f "$1/$2"_*
		fetch_sources "$1" "$2=$release" 2>/dev/null || continue
		say "Using $2 $release, the newest that apt could fetch. It may lack a security update."
		return
	done
	die "could not fetch the source of $2"
}

# unpack_source FOLDER SOURCE: into FOLDER/SOURCE, with Debian's patches applied.
unpack_source() {
	fetch_newest_source "$1" "$2"
	quietly dpkg-source -x "$1/$2"_*.dsc "$1/$2"
}

# Each of these prints a line for each file that apt would fetch, with its checksum.
package_files() { private_apt get download -qq --print-uris "$@" | cut -d ' ' -f 2- | sort; }
source_files() { private_apt get source -qq --print-uris --only-source "$@" | sed -n "s/^'[^ ]* //p" | sort; }
