# shellcheck shell=bash disable=SC2154 # variables are shared with the other packaging files
# Builds static commands against a sysroot, and packs them with their documents.

# shellcheck source=scripts/packaging/sysroot.sh
source "$packaging/sysroot.sh"
# shellcheck source=scripts/packaging/cross.sh
source "$packaging/cross.sh"
# shellcheck source=scripts/packaging/licences.sh
source "$packaging/licences.sh"

static_packages=(clang cmake dpkg-dev gcc meson ninja-build pkg-config protobuf-c-compiler)
# What libarchive and libcurl need for the parts that we call. pkg-config would name the needs of all their parts.
indirect_libraries=(-lbz2 -lcares -lmbedtls -lmbedx509 -lmbedcrypto -lnettle)

# cross_file [EMULATOR]: the emulator runs the program that writes the man pages.
cross_file() {
	local launcher=() cpu=${triple%%-*}
	have ccache && launcher=(ccache)
	cat <<-END
		[binaries]
		c = $(meson_list "${launcher[@]}" clang "${target_flags[@]}")
		cpp = $(meson_list "${launcher[@]}" clang++ "${target_flags[@]}")
		ar = '$ar'
		strip = '$triple-strip'
		pkgconfig = 'pkg-config'
		${1:+exe_wrapper = "'$1'"}
		[properties]
		sys_root = '$sysroot'
		pkg_config_libdir = $(meson_list "$prefix"/{lib,"lib/$triple",share}/pkgconfig)
		[built-in options]
		c_args = ['-D_FORTIFY_SOURCE=2']
		c_link_args = $(meson_list -static-pie -Wl,--gc-sections,-z,relro,-z,now "${indirect_libraries[@]}")
		cpp_link_args = c_link_args
		[host_machine]
		system = 'linux'
		cpu_family = '$cpu'
		cpu = '$cpu'
		endian = 'little'
	END
}

# build_static ARCHITECTURE FOLDER
build_static() {
	local emulator=''
	if [[ $1 != $(dpkg --print-architecture) ]]; then
		install_packages qemu-user
		emulator=qemu-${triple%%-*}
	fi
	cross_build "$2" "$(cross_file "$emulator")" --prefix=/ --bindir=bin --libexecdir=libexec --datadir=share \
		--mandir=share/man -Dlibcurl=enabled
}

# make_static_tarball ARCHITECTURE
make_static_tarball() {
	local folder=$builds/build-static-$1 name=topprof-$version-linux-$1
	local stage=$folder/$name
	install_packages "${static_packages[@]}"
	use_sysroot "$1"
	build_static "$1" "$folder"

	say "Packaging"
	rm -rf "$stage"
	quietly meson install -C "$folder" --no-rebuild --destdir "$stage"
	find "$stage"/bin "$stage"/libexec -type f -not -name topprof-fleet -exec "$triple-strip" {} +
	cp --no-preserve=mode LICENSE "$stage"
	copy_manual "$stage"
	cp --no-preserve=mode "$packaging/static-readme.txt" "$stage/README"
	write_licences "$stage/licences"
	write_own_source "$stage/licences/topprof-source.tar.gz"
	write_sources "$stage/licences" "$stage-lgpl-sources.tar"
	tar -czf "$stage.tar.gz" --owner=0 --group=0 --sort=name -C "$folder" "$name"
	echo "$stage.tar.gz"
}
