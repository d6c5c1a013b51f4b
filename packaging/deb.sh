#!/bin/sh
# deb.sh BUILD_DIR OUT_DIR: makes a Debian package of a finished build, for this distribution.
set -eu
unset CDPATH
build=$(cd -- "$1" && pwd)
out=$(cd -- "$2" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM
umask 022
root=$work/debian/rankgrid

mkdir -p "$root/DEBIAN"
sh "$(dirname -- "$0")/stage.sh" "$build" "$root/usr" --strip
mv "$root/usr/share/zsh/site-functions" "$root/usr/share/zsh/vendor-completions"
gzip -9n "$root"/usr/share/man/man1/*

cd "$work"
echo 'Source: rankgrid' >debian/control
libraries=$(find "$root/usr/bin" "$root/usr/libexec" -type f -exec dpkg-shlibdeps -O {} + 2>shlibs.log) || {
    cat shlibs.log >&2
    exit 1
}
version=$("$root/usr/bin/rankgrid" --version | cut -d ' ' -f 2)
architecture=$(dpkg --print-architecture)
cat >"$root/DEBIAN/control" <<TEXT
Package: rankgrid
Version: $version
Architecture: $architecture
Maintainer: The rankgrid project <rankgrid@example.invalid>
Section: devel
Priority: optional
Installed-Size: $(du -sk "$root/usr" | cut -f 1)
Depends: ${libraries#shlibs:Depends=}
Recommends: gcc, libc6-dev, pkg-config, mpi-default-bin, mpi-default-dev, libhwloc-dev, ocl-icd-opencl-dev
Suggests: gdb, git, mpich, libmpich-dev, pocl-opencl-icd
Description: test harness for GPU and MPI software
 rankgrid runs tests over a matrix of MPI stacks, GPU drivers, rank counts and
 transports, and says which rank failed, on which line, under which conditions.
TEXT
package=$out/rankgrid_${version}_$architecture.deb
dpkg-deb --root-owner-group -Zgzip --build "$root" "$package" >/dev/null
echo "$package"
