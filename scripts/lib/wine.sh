# shellcheck shell=bash disable=SC2154 # common.sh sets cache
# Runs Windows programs under wine, in a prefix of the project's own.

stop_wine() {
	wineserver -k || true
	wineserver -w
}

# The prefix is kept for later runs. One run uses it at a time, since each stops its server.
start_wine() {
	export WINEPREFIX=$cache/wine WINEARCH=win64
	# Tests read stderr, so wine says only why it cannot start a program.
	export WINEDEBUG=-all,err+module,err+virtual
	# No offers to download Mono and Gecko, no entries in the desktop's menus, and no debugger that waits after a crash.
	export WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe,winedbg.exe='
	unset DISPLAY WAYLAND_DISPLAY
	mkdir -p "$WINEPREFIX"
	exec 9>"$WINEPREFIX.lock"
	flock 9
	trap stop_wine EXIT
	stop_wine
	if [[ ! -f $WINEPREFIX/ready ]]; then
		say "Making a wine prefix in $WINEPREFIX"
		wine_alone wine wineboot --init || die "wine cannot make a prefix in $WINEPREFIX"
		forget_variables 'HKCU\Environment' TEMP TMP
		forget_variables 'HKLM\System\CurrentControlSet\Control\Session Manager\Environment' TEMP TMP
		stop_wine
		touch "$WINEPREFIX/ready"
	fi
	wine_alone wineserver --persistent
	forget_variables 'HKCU\Volatile Environment' LOCALAPPDATA
}

# forget_variables KEY NAME...: the registry's variables would override those that a test sets.
forget_variables() {
	local name
	for name in "${@:2}"; do
		wine_alone wine reg delete "$1" /v "$name" /f || die "wine cannot delete $name; remove $WINEPREFIX and try again"
	done
}

# Wine's services outlive the command that starts them, and would hold its pipes and the lock open.
wine_alone() { LC_ALL=C.UTF-8 "$@" </dev/null &>/dev/null 9>&-; }
