#!/bin/sh
# stage.sh BUILD_DIR FOLDER [MESON_OPTION...]: installs a finished build as FOLDER, which must be new.
# An installation finds its parts relative to the executable, so the build's prefix does not matter.
set -eu
build=$1 folder=$2
shift 2
staging=$(mktemp -d "$folder.XXXXXX")

# Meson rewrites this list. After `sudo meson install` it is root's, and `ninja uninstall` needs it.
log=$build/meson-logs/install-log.txt
exec 9<"$build/meson-logs"
flock 9
trap 'rm -rf "$staging" "$log"; [ ! -e "$log.kept" ] || mv "$log.kept" "$log"' EXIT
trap 'exit 1' HUP INT TERM
[ ! -e "$log" ] || [ -e "$log.kept" ] || mv "$log" "$log.kept"

meson install --no-rebuild --quiet -C "$build" --destdir "$(realpath "$staging")" "$@"
executable=$(find "$staging" -type f -path '*/bin/rankgrid')
if [ -z "$executable" ]; then
    echo "stage.sh: the build does not install bin/rankgrid" >&2
    exit 1
fi
mv -T "${executable%/bin/rankgrid}" "$folder"
chmod a+rx "$folder"
