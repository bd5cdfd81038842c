#!/usr/bin/env bash
# Builds cykern for Arm, and runs it under emulation.
#
#   tools/arm.sh test [PYTEST-ARGUMENT...]   build, then run the tests that are quick enough to emulate
#   tools/arm.sh build
#   tools/arm.sh python [ARGUMENT...]        the Arm Python, with the last build installed
#   tools/arm.sh install REQUIREMENT...      more wheels for it
#
# ARCH=arm64 (the default) runs on a Cortex-A53, as in a Raspberry Pi 3; ARCH=armhf on a 32-bit Cortex-A7.
# QEMU_CPU picks another model. On an aarch64 host, `test` for arm64 runs natively.
#
# The host is Debian or a relative, with qemu-user and crossbuild-essential-arm64 (or -armhf).
# Everything else goes under $CYKERN_ARM_DIR (default .arm).
set -euo pipefail
cd "$(dirname "$0")/.."
arch=${ARCH:-arm64}
packages=(python3 libpython3-dev libgomp1 libstdc++6)
case $arch in
arm64)
    suite=bookworm version=3.11 triplet=aarch64-linux-gnu qemu=qemu-aarch64 cpu=cortex-a53 machine=aarch64
    wheels=(numpy -r tests/requirements.txt -r tests/requirements-64bit.txt)
    ;;
armhf) # NumPy has no wheels for it, and trixie is the first Debian with NumPy 2
    suite=trixie version=3.13 triplet=arm-linux-gnueabihf qemu=qemu-arm cpu=cortex-a7 machine=armv7l
    packages+=(python3-numpy python3-scipy)
    wheels=(pytest mpmath threadpoolctl)
    ;;
*) echo "ARCH must be arm64 or armhf" >&2 && exit 2 ;;
esac
home=$(realpath -m "${CYKERN_ARM_DIR:-.arm}/$arch")
root=$home/root python=$home/bin/python site=$home/lib/python$version/site-packages

unpack_debian() {
    local apt=(apt-get -qq -o "APT::Architecture=$arch" -o "APT::Architectures=$arch" -o Debug::NoLocking=1
        -o "Dir::State=$home/apt" -o Dir::State::status=/dev/null -o "Dir::Cache=$home/apt"
        -o "Dir::Etc::SourceList=$home/apt/sources.list" -o Dir::Etc::SourceParts=- -o "APT::Sandbox::User=$(id -un)")
    mkdir -p "$root" "$home"/apt/{lists,archives}/partial
    # shellcheck disable=SC2016
    local mirror=${DEBIAN_MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)}
    echo "deb ${mirror:?run apt-get update, or set DEBIAN_MIRROR} $suite main" >"$home/apt/sources.list"
    "${apt[@]}" update
    "${apt[@]}" install --download-only --no-install-recommends "${packages[@]}"
    for package in "$home"/apt/archives/*.deb; do dpkg-deb --extract "$package" "$root"; done
    rm -r "$home/apt"
    [[ -e $root/lib ]] || ln -s usr/lib "$root/lib"
    # The emulator would follow absolute links into the host's files.
    find "$root" -type l -lname '/*' -printf '%p\n%l\n' | while read -r link && read -r destination; do
        ln -sfnr "$root$destination" "$link"
    done
    find "$root/usr/lib/$triplet" -mindepth 2 \( -name libblas.so.3 -o -name liblapack.so.3 \) \
        -exec ln -sfr {} "$root/usr/lib/$triplet/" \;
}

pip_install() { python3 -m pip install -q --root-user-action ignore --no-warn-conflicts --upgrade "$@"; }

install_wheels() {
    local platforms=(--platform "linux_$machine" --platform "manylinux2014_$machine")
    for minor in {36..17}; do platforms+=(--platform "manylinux_2_${minor}_$machine"); done
    pip_install --only-binary :all: --python-version "$version" "${platforms[@]}" --target "$site" "$@"
}

set_up() {
    if ! command -v "$qemu" >/dev/null || ! command -v "$triplet-gcc" >/dev/null; then
        echo "First: apt-get install qemu-user crossbuild-essential-$arch" >&2
        exit 2
    fi
    cat "$0" tests/requirements*.txt | cmp -s - "$home/recipe" && return
    rm -rf "$home"
    unpack_debian
    mkdir -p "$home/bin" "$site"
    echo "home = $root/usr/bin" >"$home/pyvenv.cfg"
    echo "$root/usr/lib/python3/dist-packages" >"$site/debian.pth"
    # It names itself as argv[0], so that subprocesses are emulated too.
    cat >"$python" <<WRAPPER
#!/bin/sh
exec $qemu -cpu "\${QEMU_CPU:-$cpu}" -L "$root" -0 "$python" "$root/usr/bin/python$version" "\$@"
WRAPPER
    chmod +x "$python"
    install_wheels setuptools cython "${wheels[@]}"
    pip_install --target "$home/host" numpy setuptools "cython==$("$python" -c 'import Cython; print(Cython.__version__)')"
    cat "$0" tests/requirements*.txt >"$home/recipe"
}

build() {
    set_up
    mkdir -p "$home/source"
    rm -rf "$home"/source/{cykern,include,dist,build/lib*}
    tar -c --exclude='*.so' --exclude=__pycache__ cykern include setup.py pyproject.toml MANIFEST.in README.md LICENSE |
        tar -x -C "$home/source"
    (
        cd "$home/source"
        # Cython's output is the same on every platform, so the host makes it: emulated, it takes minutes.
        PYTHONPATH=$home/host python3 setup.py -q --version >/dev/null
        export CC=$triplet-gcc CPPFLAGS="-I$root/usr/include/python$version -idirafter $root/usr/include ${CPPFLAGS-}"
        "$python" -c 'from setuptools import build_meta; build_meta.build_wheel("dist")' >build.log 2>&1 || {
            tail -n 60 build.log
            exit 1
        }
    )
    install_wheels --no-deps --no-index "$home"/source/dist/*.whl
}

command=${1-}
shift || true
case $command in
test)
    [[ $(uname -m) != "$machine" ]] || exec make test ARGS="${*@Q}"
    build
    exec "$python" -P -m pytest -m "not heavy" "$@"
    ;;
build) build ;;
python) exec "$python" -P "$@" ;;
install) set_up && install_wheels "$@" ;;
*)
    sed -n '2,/^set /s/^# \?//p' "$0" >&2
    exit 2
    ;;
esac
