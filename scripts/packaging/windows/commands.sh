# shellcheck shell=bash disable=SC2154 # variables are shared with the other packaging files
# Cross-builds the .exe files.

# shellcheck source=scripts/packaging/windows/sysroot.sh
source "$packaging/windows/sysroot.sh"
# shellcheck source=scripts/packaging/cross.sh
source "$packaging/cross.sh"

windows_build=$builds/build-windows

windows_cross_file() {
	local launcher=()
	have ccache && launcher=(ccache)
	cat <<-END
		[binaries]
		c = $(meson_list "${launcher[@]}" "${cc[@]}")
		cpp = $(meson_list "${launcher[@]}" "$triple-g++-win32" "${target_flags[@]}")
		ar = '$ar'
		strip = '$triple-strip'
		windres = '$triple-windres'
		pkgconfig = 'pkg-config'
		[properties]
		needs_exe_wrapper = true
		pkg_config_libdir = '$prefix/lib/pkgconfig'
		[built-in options]
		c_link_args = $(meson_list -static "-L$prefix/lib" -Wl,--no-insert-timestamp)
		cpp_link_args = c_link_args
		[host_machine]
		system = 'windows'
		cpu_family = 'x86_64'
		cpu = 'x86_64'
		endian = 'little'
	END
}

build_windows_commands() {
	install_packages gcc meson ninja-build pkg-config protobuf-c-compiler
	use_windows_sysroot
	cross_build "$windows_build" "$(windows_cross_file)" --prefix=/ --bindir=bin --libexecdir=libexec -Dlibcurl=disabled
}
