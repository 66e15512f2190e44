"""What all tests share: a clean environment, the host compilers, and the rule about skipping."""

import os

import pytest

pytest.register_assert_rewrite("tests.toolchain")

from tests import cuda_emulation  # noqa: E402
from tests.toolchain import HOSTS, need  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="a test that lacks an optional tool fails")
    parser.addoption("--gpu", action="store_true", help="run device code on the real GPU, not on stand-ins")
    parser.addoption("--nests", type=int, default=4, help="how many programs each test of random nests tries")
    parser.addoption("--nest-seed", type=int, default=0, help="which programs those are")
    parser.addoption("--shrink", action="store_true", help="reduce a failing program, for up to five minutes")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"{report.longrepr[2]} (not allowed under --no-skips)"
    return report


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory):
    """One for all the workers of a run."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if "PYTEST_XDIST_WORKER" in os.environ else own


@pytest.fixture(scope="session", autouse=True)
def _private_environment(shared_folder):
    """Keep the user's settings out of the tests, and the tests out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("MDH_", "MDHCC_", "OMP_", "GOMP_")) or name in ("MAKEFLAGS", "MAKELEVEL", "MFLAGS"):
                patch.delenv(name)
        (shared_folder / "cache").mkdir(exist_ok=True)
        patch.setenv("XDG_CACHE_HOME", str(shared_folder / "cache"))
        yield


@pytest.fixture(params=HOSTS)
def host(request):
    """The command of each host compiler in turn."""
    return need(*HOSTS[request.param])


@pytest.fixture(scope="session")
def emulated_cuda(shared_folder):
    """The variables that select the emulation."""
    need("g++")
    return cuda_emulation.environment(shared_folder / "cuda_emulation")
