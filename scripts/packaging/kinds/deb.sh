# shellcheck shell=bash disable=SC2154 # scripts/package sets the folders
# A Debian package for the distribution release that it is built on.

folder=$builds/build-package
stage=$folder/debian/topprof

on_compiled_commands() { find "$stage"/usr/bin "$stage"/usr/libexec -type f -not -name topprof-fleet -exec "$@" {} +; }

install_files() {
	local docs=$stage/usr/share/doc/topprof
	rm -rf "$folder/debian"
	quietly meson install -C "$folder" --no-rebuild --destdir "$stage"
	on_compiled_commands strip --remove-section=.comment
	gzip -9n "$stage"/usr/share/man/man1/*
	# Debian's zsh keeps site-functions for /usr/local.
	mv "$stage"/usr/share/zsh/{site-functions,vendor-completions}
	mkdir -p "$docs" "$stage/DEBIAN"
	cp --no-preserve=mode README.md "$docs"
	copy_manual "$docs"
	cat >"$docs/copyright" <<-END
		Copyright the topprof authors. Licensed under the Apache License, Version 2.0, which is in
		/usr/share/common-licenses/Apache-2.0.

		The programs hold statically linked parts of the libraries whose notices follow.
	END
	local library
	for library in libiberty-dev "llvm-$(llvm-config --version | cut -d . -f 1)-dev"; do
		printf '\n==== %s ====\n\n' "$library"
		cat "/usr/share/doc/$library/copyright" || echo "See the copyright file of that package."
	done >>"$docs/copyright"
}

linked_libraries() (
	cd "$folder" || exit
	# dpkg-shlibdeps insists on a source package's control file.
	printf 'Source: topprof\n\nPackage: topprof\nArchitecture: any\n' >debian/control
	on_compiled_commands dpkg-shlibdeps -O --warnings=0 | sed 's/^shlibs:Depends=//'
)

maintainer() {
	if [[ -n ${DEBEMAIL-} ]]; then
		echo "${DEBFULLNAME:-topprof} <$DEBEMAIL>"
	else
		git log -1 --format='%an <%ae>' 2>/dev/null || echo "topprof <root@localhost>"
	fi
}

write_control() {
	local depends
	depends=$(linked_libraries)
	cat >"$stage/DEBIAN/control" <<-END
		Package: topprof
		Version: $version
		Architecture: $(dpkg --print-architecture)
		Maintainer: $(maintainer)
		Installed-Size: $(du -sk --apparent-size "$stage/usr" | cut -f 1)
		Depends: $depends
		Recommends: libarchive13 | libarchive13t64, libcurl4 | libcurl4t64
		Suggests: linux-perf | linux-tools-generic, python3 (>= 3.10), default-jre-headless
		Section: devel
		Priority: optional
		Description: convert CPU recordings to symbolized profiles for PGO
		 Turns Linux perf recordings and Windows ETW traces into fully symbolized
		 profiles for profile-guided optimization, and merges and trims them.
	END
	(cd "$stage" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
}

have dpkg-deb || die "needs Debian or Ubuntu; elsewhere, use meson install"
install_packages "${build_packages[@]}" dpkg-dev g++ llvm-dev

eval "$(DEB_BUILD_MAINT_OPTIONS=hardening=+all dpkg-buildflags --export=sh)"
build "$folder" --buildtype=plain --prefix=/usr -Dunit_tests=disabled -Dlibarchive=enabled -Dlibcurl=enabled \
	-Dmsvc_demangle=enabled
say "Packaging"
install_files
write_control
rm -f "$folder"/topprof_*.deb
quietly dpkg-deb --root-owner-group --build "$stage" "$folder"
printf '%s\n' "$folder"/topprof_*.deb
