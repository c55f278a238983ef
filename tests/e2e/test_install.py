"""The main job outside the checkout. One fresh build, in a clone, serves all of these tests."""

import re
import shlex
import shutil
import tarfile
from pathlib import Path

import pytest
from conftest import BUILD, ROOT
from harness.profiles import Profile
from harness.sandbox import Sandbox

BUILD_TIMEOUT_S = 900
MULTIARCH = "lib/x86_64-linux-gnu"
JOB = ["sqlite3", ":memory:", "with recursive n(i) as (select 1 union all select i + 1 from n "
       "where i < 1000000) select sum(i) from n"]
SHARED_FILES = {"bin/prof", "include/libprof.h", "share/bash-completion/completions/prof.bash"}
# What is written to these folders is gone when the last process of the namespace ends.
PRIVATE_SYSTEM = """
    mkdir layers; mount -t tmpfs none layers
    for top in etc usr var; do
        mkdir layers/$top layers/$top.work
        mount -t overlay -o lowerdir=/$top,upperdir=layers/$top,workdir=layers/$top.work none /$top
    done
"""


def sh(box, script, *arguments, status=0, **options):
    process = box.start("sh", "-ec", script, "sh", *arguments, preload=None, dir=None, **options)
    output = process.communicate(timeout=BUILD_TIMEOUT_S)[0]
    assert process.returncode == status, output + process.log()
    return output


def in_private_system(box, script, *arguments):
    unshare = ["unshare", "--mount", "--propagation", "private"]
    if box.run(*unshare, "sh", "-ec", PRIVATE_SYSTEM + "umount -l layers; rmdir layers",
               preload=None, status=None).returncode:
        pytest.skip("needs root, a mount namespace and overlays")
    return sh(box, PRIVATE_SYSTEM + script, *arguments, wrapper=unshare)


def assert_job_was_profiled(folder):
    latest = folder / "libprof.out/latest"
    cpu, heap, _ = map(Profile, sorted(latest.glob("sqlite3.*.pprof")))
    assert cpu.share("cpu", "sqlite3_step") > 0.5 and cpu.whole_share() > 0.5
    assert ("inuse_space", "bytes") in heap.types


def assert_prof_uses_its_own_library(box, prefix, libdir):
    prof = prefix / "bin/prof"
    loaded = sh(box, '"$1" run --profiles heap -- cat /proc/self/maps', prof)
    assert set(re.findall(r"/.*libprof\.so", loaded)) == {str(prefix / libdir / "libprof.so")}
    assert "sqlite3VdbeExec" in sh(box, '"$@"; "$1" top', prof, "run", "--", *JOB)
    assert_job_was_profiled(box.folder)


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def builder(installation):
    with Sandbox(installation) as box:
        yield box


@pytest.fixture(scope="module")
def clone(builder):
    """Of a repository with the checkout's files as they are now, after scripts/run."""
    builder.first_output = sh(builder, """
        git init -q --bare origin.git
        git --git-dir=origin.git --work-tree="$1" add --all
        git --git-dir=origin.git --work-tree="$1" -c user.name=tests \
            -c user.email=tests@libprof.example commit -q -m snapshot
        git clone -q "file://$PWD/origin.git" clone
        cd clone
        # The package is made from this build, so it needs the flags that debian/rules would set.
        export DEB_CFLAGS_APPEND=-g0
        eval "$(DEB_BUILD_MAINT_OPTIONS=hardening=+all dpkg-buildflags --export=sh)"
        export CCACHE_DIR="$2" CCACHE_BASEDIR="$PWD" CCACHE_DEPEND=1 CCACHE_MAXSIZE=100M
        CC="ccache cc" scripts/run
        """, ROOT, BUILD / "clone-cache")
    return builder.folder / "clone"


@pytest.fixture(scope="module")
def package(builder, clone):
    return Path(sh(builder, "DPKG_DEB_COMPRESSOR_LEVEL=0 clone/scripts/package build").strip())


def test_lone_library(box):
    (box.folder / "empty").mkdir()
    shutil.copy(box.installation.library, box.folder / "empty")
    sh(box, 'cd empty; PATH=/nowhere LD_PRELOAD=./libprof.so "$@"',
       shutil.which(JOB[0]), *JOB[1:])
    assert_job_was_profiled(box.folder / "empty")


def test_clone_runs(builder, clone):
    assert "sqlite3VdbeExec" in builder.first_output
    assert_job_was_profiled(clone)


def test_install_to_usr_local_needs_no_further_step(box, builder, clone):
    sh(builder, f"clone/scripts/build build --prefix=/usr/local --libdir={MULTIARCH} "
       "-Dtests=disabled")
    output = in_private_system(box, f"""
        meson install --quiet --no-rebuild -C "$1"
        LD_PRELOAD=libprof.so {shlex.join(JOB)}
        /usr/local/bin/prof top""", clone / "build")
    assert "sqlite3VdbeExec" in output
    assert_job_was_profiled(box.folder)


def test_any_prefix_also_moved(box, builder, clone):
    prefix = box.folder / "first"
    sh(builder, """
        clone/scripts/build build --prefix="$1" --libdir=lib64 -Dtests=disabled
        meson install --no-rebuild -C clone/build""", prefix)
    assert files_under(prefix) == SHARED_FILES | {
        "lib64/libprof.so", "lib64/pkgconfig/libprof.pc", "share/man/man1/prof.1",
        "share/man/man7/libprof.7", "share/zsh/site-functions/_prof"}

    flags = sh(box, """
        export PKG_CONFIG_PATH="$1/lib64/pkgconfig"
        pkg-config --cflags --libs libprof
        echo 'int main(void) { return !prof_scope_begin("job", 0); }' >app.c
        cc -include libprof.h app.c -o app $(pkg-config --cflags --libs libprof)
        LD_PRELOAD=$(pkg-config --variable=preload libprof) ./app""", prefix)
    assert flags.split() == [f"-I{prefix}/include"]

    assert_prof_uses_its_own_library(box, prefix.rename(box.folder / "moved here"), "lib64")


def test_package_unpacked(box, clone, package):
    sh(box, 'dpkg-deb --extract "$1" .', package)
    assert files_under(box.folder / "usr") >= SHARED_FILES | {
        f"{MULTIARCH}/pkgconfig/libprof.pc", "share/man/man1/prof.1.gz",
        "share/man/man7/libprof.7.gz",
        "share/zsh/vendor-completions/_prof", "share/doc/libprof/docs/install.md"}
    assert_prof_uses_its_own_library(box, box.folder / "usr", MULTIARCH)
    assert sh(box, 'git -C "$1" status --porcelain', clone) == ""


def test_package_fields(box, package, prof):
    def field(name):
        return sh(box, 'dpkg-deb --field "$@"', package, name).strip()

    assert field("Version") == prof("--version").stdout.split()[1]
    depends = {each.split()[0] for each in field("Depends").split(",")}
    assert depends >= {"libc6", "libunwind8", "libjemalloc2", "libpcre2-8-0"}
    assert re.findall(r"(\S+) \(= ", field("Built-Using")) == ["elfutils", "glibc", "libiberty"]


def test_package_installed(box, package):
    output = in_private_system(box, f"""
        dpkg --no-triggers --install "$1"
        LD_PRELOAD=libprof.so {shlex.join(JOB)}
        prof top""", package)
    assert "sqlite3VdbeExec" in output
    assert_job_was_profiled(box.folder)


def test_every_static_library_has_its_licence_named(builder, clone):
    links = sh(builder, "ninja -C clone/build -t commands prof libprof.so")
    linked = set(re.findall(r"/usr/\S*/lib([\w-]+)\.a\b", links))
    names = {"dw": "libdw", "elf": "libelf", "z": "zlib", "jemalloc_pic": "jemalloc"}
    assert linked >= set(names)
    for page in ["debian/copyright", "docs/install.md"]:
        text = (clone / page).read_text()
        assert [each for each in linked if names.get(each, each) not in text] == []


def test_tarball_is_the_tree_that_was_built_and_needs_no_git(box, builder, clone):
    sh(builder, "meson dist -C clone/build --no-tests --formats gztar")
    [path] = (clone / "build/meson-dist").glob("libprof-*.tar.gz")
    with tarfile.open(path) as tarball:
        packed = {member.name.partition("/")[2]: tarball.extractfile(member).read()
                  for member in tarball if member.isfile()}
    tracked = sh(builder, "git -C clone ls-files").splitlines()
    assert packed == {name: (clone / name).read_bytes() for name in tracked}
    sh(box, 'tar xf "$1"; cd libprof-*; meson setup out -Dtests=disabled; ninja -C out -n', path)


def test_another_c_library_is_refused_at_once(box):
    output = sh(box, 'CC=musl-gcc meson setup build "$1"', ROOT, status=1)
    assert "libprof needs glibc 2.35 or later" in output and "dependency" not in output.lower()


def test_another_cpu_is_refused_at_once(box):
    (box.folder / "arm.ini").write_text(
        "[binaries]\nc = 'gcc'\n[host_machine]\n"
        "system = 'linux'\ncpu_family = 'aarch64'\ncpu = 'armv8'\nendian = 'little'\n")
    output = sh(box, 'meson setup --cross-file arm.ini build "$1"', ROOT, status=1)
    assert "libprof runs on Linux on x86-64 only" in output and "dependency" not in output.lower()
