# shellcheck shell=bash disable=SC2154 # variables are shared with the other packaging files
# What the licences of the linked libraries ask of whoever passes the commands on.

# Their LGPL asks that users can get this source and ours, to link the commands with a changed library.
lgpl_sources=(elfutils glibc libiberty nettle)

# write_licences FOLDER: a notice for each source package in the sysroot, and the full texts that those refer to.
write_licences() {
	local package source release text
	mkdir -p "$1/common-licenses"
	while read -r package source release; do
		cp "$prefix/share/doc/$package/copyright" "$1/$source.txt"
		echo "$source=$release"
	done <"$sysroot/packages" | sort -u >"$1/VERSIONS"
	for text in /usr/share/common-licenses/*; do
		if grep -qF "$text" "$1"/*.txt; then cp -L "$text" "$1/common-licenses"; fi
	done
}

# write_sources LICENCES_FOLDER TARBALL: an archive may have dropped a release, which need not stop a build for own use.
write_sources() {
	local downloads=$apt_state/sources releases files
	rm -f "$2"
	mapfile -t releases < <(printf '^%s=\n' "${lgpl_sources[@]}" | grep -f - "$1/VERSIONS")
	if ! fetch_sources "$downloads" "${releases[@]}"; then
		say "There is no ${2##*/}: apt could not fetch all of ${releases[*]}."
		say "The commands work, but the LGPL lets you pass them on only with those sources."
		return
	fi
	mapfile -t files < <(source_files "${releases[@]}" | cut -d ' ' -f 1)
	tar -cf "$2" --owner=0 --group=0 -C "$downloads" "${files[@]}"
	say "Publish $2 beside the commands"
}

# write_own_source TARBALL: all that scripts/package needs.
write_own_source() {
	tar -czf "$1" --owner=0 --group=0 --sort=name --exclude=__pycache__ --transform "s,^,topprof-$version/,S" \
		-C "$root" LICENSE README.md docs examples meson.build meson_options.txt scripts src tests
}
