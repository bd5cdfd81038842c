#!/usr/bin/env bash
# Builds cykern for 64-bit Arm and runs it on an emulated Cortex-A53 (Armv8.0, the Raspberry Pi 3).
#
#   tools/arm.sh test [PYTEST-ARGUMENT...]   build, then run the tests that are quick enough to emulate
#   tools/arm.sh build
#   tools/arm.sh python [ARGUMENT...]        the Arm Python, with the last build installed
#   tools/arm.sh install REQUIREMENT...      more wheels for it
#
# On an aarch64 host, `test` runs natively. Otherwise the host is Debian 12 or a relative, with
#   apt-get install qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross
# Everything else goes into $CYKERN_ARM_DIR (default .arm). QEMU_CPU picks another model.
set -euo pipefail
cd "$(dirname "$0")/.."
home=$(realpath -m "${CYKERN_ARM_DIR:-.arm}")
root=$home/root
python=$home/bin/python

guest_version() { basename "$root"/usr/include/python3.* | sed 's/^python//'; }

unpack_debian_python() {
    local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1
        -o "Dir::State=$home/apt" -o "Dir::State::status=/dev/null" -o "Dir::Cache=$home/apt"
        -o "APT::Sandbox::User=$(id -un)")
    mkdir -p "$root" "$home"/apt/{lists,archives}/partial
    "${apt[@]}" update
    "${apt[@]}" install --download-only --no-install-recommends python3 libpython3-dev libgomp1 libstdc++6
    for package in "$home"/apt/archives/*.deb; do dpkg-deb --extract "$package" "$root"; done
    rm -r "$home/apt"
    # The emulator would follow absolute links into the host's files.
    find "$root" -type l -lname '/*' -printf '%p\n%l\n' | while read -r link && read -r destination; do
        ln -sfnr "$root$destination" "$link"
    done
}

install_wheels() {
    local platforms=(--platform linux_aarch64 --platform manylinux2014_aarch64)
    for minor in {36..17}; do platforms+=(--platform "manylinux_2_${minor}_aarch64"); done
    python3 -m pip install -q --root-user-action ignore --no-warn-conflicts --upgrade --only-binary :all: \
        --python-version "$(guest_version)" "${platforms[@]}" --target "$home/lib/python$(guest_version)/site-packages" "$@"
}

set_up() {
    if ! command -v qemu-aarch64 >/dev/null || ! command -v aarch64-linux-gnu-gcc >/dev/null; then
        echo "First: apt-get install qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross" >&2
        exit 2
    fi
    cmp -s tests/requirements.txt "$home/requirements.txt" && return
    unpack_debian_python
    mkdir -p "$home/bin"
    echo "home = $root/usr/bin" >"$home/pyvenv.cfg"
    # It names itself as argv[0], so that subprocesses are emulated too.
    cat >"$python" <<WRAPPER
#!/bin/sh
exec qemu-aarch64 -cpu "\${QEMU_CPU:-cortex-a53}" -L "$root" -0 "$python" "$root/usr/bin/python3" "\$@"
WRAPPER
    chmod +x "$python"
    install_wheels numpy setuptools cython -r tests/requirements.txt
    python3 -m pip install -q --root-user-action ignore --upgrade --target "$home/host" numpy setuptools cython
    python3 -m compileall -qq -j0 "$root/usr/lib/python$(guest_version)" || true # only a speed-up
    cp tests/requirements.txt "$home/requirements.txt"
}

build() {
    set_up
    rm -rf "$home/source"
    mkdir "$home/source"
    tar -c --exclude='*.so' --exclude=__pycache__ cykern include setup.py pyproject.toml MANIFEST.in README.md LICENSE |
        tar -x -C "$home/source"
    (
        cd "$home/source"
        # Cython's output is the same on every platform, so the host makes it: emulated, it takes minutes.
        PYTHONPATH=$home/host python3 setup.py -q --version >/dev/null
        CC=aarch64-linux-gnu-gcc CPPFLAGS="-I$root/usr/include/python$(guest_version) -idirafter $root/usr/include ${CPPFLAGS-}" \
            "$python" -c 'from setuptools import build_meta; build_meta.build_wheel("dist", {"--global-option": ["-q"]})'
    )
    install_wheels --no-deps --no-index "$home"/source/dist/*.whl
}

command=${1-}
shift || true
case $command in
test)
    [[ $(uname -m) != aarch64 ]] || exec make test ARGS="$*"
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
