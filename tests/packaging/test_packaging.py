"""mdhcc as users install it: outside the checkout, from a wheel or from a git URL."""

import configparser
import shutil
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

from tests.toolchain import ROOT, Builds, need, run

ROOMS = ("frontend", "polyhedral", "backends", "runtime")
PIP = (sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check")
OFFLINE = ("--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir")


def shipped_files():
    """Each file of the product, by its path once installed."""
    folders = {"mdhcc": Path("mdhcc")} | {room: Path("mdhcc", room) for room in ROOMS}
    return {
        installed / path.relative_to(ROOT / folder)
        for folder, installed in folders.items()
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }


@pytest.fixture
def project(tmp_path):
    """A copy of the sources, so that building leaves nothing in the checkout."""
    copy = tmp_path / "project"
    for folder in ("mdhcc", "cmake", *ROOMS):
        shutil.copytree(ROOT / folder, copy / folder, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, copy)
    return copy


def check_installation(requirement, project, folder):
    """Install into a new environment, which borrows only the dependencies, and run the main job there."""
    environment = folder / "environment"
    run([sys.executable, "-m", "venv", "--without-pip", environment], folder).succeeded()
    # A plain path: the .pth files in it, of which one points at the checkout, are not read.
    [site] = environment.glob("lib/*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    pip = [environment / "bin/python", *PIP[1:]]
    run([*pip, "install", *OFFLINE, "--ignore-installed", requirement], folder).succeeded()
    shutil.rmtree(project)

    assert {path for path in shipped_files() if not (site / path).is_file()} == set()
    where = run([environment / "bin/python", "-c", "import mdhcc.pipeline as p; print(p.__file__)"], folder)
    assert Path(where.succeeded().stdout.strip()).is_relative_to(site)
    toolchain = run([environment / "bin/mdhcc", "--mdh-cmake-toolchain"], folder).succeeded().stdout.strip()
    assert Path(toolchain).read_text() == (ROOT / "cmake/mdhcc-toolchain.cmake").read_text()
    source = ROOT / "tests/conformance/nest/gemm_global_arrays.c"
    builds = Builds(source, need("cc"), folder, ("--mdh-strict",), str(environment / "bin/mdhcc"))
    for outcome in builds.build_and_compare():
        assert {line.path for line in outcome.trace} == {"openmp"}
    script = "import mdhcc; print(mdhcc.einsum('i,i', [1, 2], [3, 4]), mdhcc.compile('int f(void) {return 5;}').f())"
    assert run([environment / "bin/python", "-c", script], folder).succeeded().stdout == "11 5\n"


def test_setup_cfg_lists_every_package():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    packages = {".".join(path.parent.parts) for path in shipped_files() if path.suffix == ".py"}
    assert setup["options"]["packages"].split() == sorted(packages)


def test_built_wheel_runs_the_main_job(project, tmp_path):
    run([*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, project], tmp_path).succeeded()
    [wheel] = tmp_path.glob("mdhcc-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {Path(name) for name in archive.namelist() if name.startswith("mdhcc/")} == shipped_files()
    check_installation(wheel, project, tmp_path)


def test_local_git_url_runs_the_main_job(project, tmp_path):
    git = [need("git"), "-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-verify", "-m", "Copy the sources"]):
        run([*git, *arguments], project).succeeded()
    check_installation(f"git+{project.as_uri()}", project, tmp_path)
