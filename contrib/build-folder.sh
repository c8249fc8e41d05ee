# shellcheck shell=sh
# For scripts that build the tree in $source. Sets $build.

build=${FLEETPROF_BUILD_DIR:-${source:?}/build}
# Autoconf allows no other build folder once the source tree is one.
if [ -f "$source/config.status" ]; then
    build=$source
fi
mkdir -p "$build"
build=$(cd "$build" && pwd)

# Takes configure's options.
configure_build() {
    (cd "$source" && autoreconf --install)
    (cd "$build" && "$source/configure" --quiet "$@")
}
