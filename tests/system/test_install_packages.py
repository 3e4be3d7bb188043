"""The .deb, the tarball, `cmake --install`, and a build from a fresh clone."""

import os

import pytest

from harness.output import only, row
from harness.paths import BUILD, REPO
from harness.process import run
from harness.workloads import WORK_CPU

EXPECTED = {
    "bin/corebusy",
    "lib/systemd/system/corebusy-record.service",
    "lib/systemd/system/corebusy.service",
    "share/bash-completion/completions/corebusy",
    "share/corebusy/grafana/corebusy.json",
    "share/corebusy/prometheus/alerts.rules.yml",
    "share/corebusy/prometheus/recording.rules.yml",
    "share/doc/corebusy/CHANGELOG.md",
    "share/man/man1/corebusy.1.gz",
}


def files_below(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def assert_complete(prefix):
    docs = {f"share/doc/corebusy/{name}" for name in files_below(REPO / "docs")}
    licences = {name for name in files_below(prefix) if name.startswith("share/doc/corebusy/licences/")}
    assert files_below(prefix) - licences == EXPECTED | docs
    assert "Copyright" in (prefix / "share/doc/corebusy/licences/libbpf").read_text()
    assert len(licences) > (REPO / "cmake/libraries.cmake").read_text().count("\nstatic_library(")
    for path in prefix.rglob("*"):
        is_executable = path.is_dir() or path.parent.name == "bin"
        assert path.stat().st_mode & 0o7777 == (0o755 if is_executable else 0o644), path


def assert_measures(workloads, *program):
    with workloads.start("spin", seconds=60, cpu=WORK_CPU) as spinner:
        report = run(*program, "-d", "0.2", "--format", "json", cwd="/").report
        spinner.stop()
    assert row(report, cpu=WORK_CPU)["cpu_percent"] > 90
    assert 400 < row(report, cpu=WORK_CPU)["freq_mhz"] < 7000


@pytest.fixture(scope="module", autouse=True)
def remove_manifest():
    """Installing writes it into the build, where one owned by root would block the developer."""
    yield
    (BUILD / "install_manifest.txt").unlink(missing_ok=True)


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder, umask=0o077)
    return folder


def test_deb_installs_runs_and_goes_away(packages, workloads, tmp_path):
    deb = only(list(packages.glob("*.deb")))
    root = tmp_path / "root"
    for folder in ("proc", "sys", "var/lib/dpkg"):
        (root / folder).mkdir(parents=True)
    dpkg = "dpkg", f"--root={root}", f"--log={tmp_path}/log", "--force-script-chrootless"
    # The machine's dpkg.cfg may exclude manuals.
    run(*dpkg, "--path-include=*", "--install", deb)
    assert_complete(root / "usr")
    assert sorted(os.listdir(root)) == ["proc", "sys", "usr", "var"]  # so nothing is enabled
    program = root / "usr/bin/corebusy"
    description = run("file", program).stdout
    assert "statically linked" in description and ", stripped" in description
    version = run("dpkg-deb", "--field", deb, "Version").stdout
    assert run(program, "--version").stdout == f"corebusy {version}"

    # In a root that holds nothing else: no libraries, no checkout, no /etc.
    enter = 'mount --rbind /proc "$0/proc" && mount --rbind /sys "$0/sys" && exec chroot "$0" "$@"'
    assert_measures(workloads, "unshare", "--mount", "sh", "-c", enter, root, "/usr/bin/corebusy")

    run(*dpkg, "--purge", "corebusy")
    assert not (root / "usr").exists()


@pytest.mark.parametrize(
    "script, action, expected",
    [
        ("postinst", "configure", "daemon-reload\ntry-restart corebusy.service corebusy-record.service\n"),
        ("prerm", "upgrade", ""),
        ("prerm", "remove", "disable --now corebusy.service corebusy-record.service\n"),
    ],
)
def test_deb_never_starts_a_stopped_service(packages, tmp_path, script, action, expected):
    run("dpkg-deb", "--control", only(list(packages.glob("*.deb"))), tmp_path)
    (tmp_path / "systemctl").symlink_to("/bin/echo")
    under_systemd = 'mount -t tmpfs none /run && mkdir -p /run/systemd/system && exec "$@"'
    argv = "unshare", "--mount", "sh", "-c", under_systemd, "sh", tmp_path / script, action
    assert run(*argv, env={"PATH": f"{tmp_path}:{os.environ['PATH']}"}).stdout == expected


def test_tarball_runs_where_it_is_unpacked(packages, workloads, tmp_path):
    run("tar", "-xf", only(list(packages.glob("*.tar.gz"))), "-C", tmp_path)
    prefix = only(list(tmp_path.iterdir()))
    assert_complete(prefix)
    assert_measures(workloads, prefix / "bin/corebusy")


def test_cmake_installs_below_any_prefix(tmp_path):
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "a prefix", umask=0o022)
    assert_complete(tmp_path / "a prefix")
    page = run("man", "--warnings", "corebusy", env={"MANPATH": f"{tmp_path}/a prefix/share/man"})
    assert "EXIT STATUS" in page.stdout and page.stderr == ""


def test_fresh_clone_builds_and_runs(workloads, tmp_path):
    # Root may not own the checkout, and git heeds safe.directory only in a file.
    (tmp_path / "gitconfig").write_text("[safe]\ndirectory = *\n")
    trusting = {"GIT_CONFIG_GLOBAL": str(tmp_path / "gitconfig")}
    clone = tmp_path / "clone"
    run("git", "clone", "--depth=1", REPO.as_uri(), clone, env=trusting)
    # Without optimisation, which would take most of the time.
    run("cmake", "-B", "build", "-DCMAKE_BUILD_TYPE=None", cwd=clone)
    run("cmake", "--build", "build", "--parallel", os.cpu_count(), cwd=clone, timeout=900)
    assert_measures(workloads, clone / "build/corebusy")
    assert run("git", "status", "--porcelain", cwd=clone).stdout == ""
