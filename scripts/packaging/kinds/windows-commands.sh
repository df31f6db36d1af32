# shellcheck shell=bash disable=SC2154 # scripts/package sets the folders
# The folder with the .exe files as they are built, with their symbols.

# shellcheck source=scripts/packaging/windows/commands.sh
source "$packaging/windows/commands.sh"

build_windows_commands
echo "$windows_build"
