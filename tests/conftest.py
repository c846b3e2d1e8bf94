import os
from pathlib import Path

import pytest

import hmmrs
from hmmrs import _core

from .spark_cluster import spark as spark


@pytest.fixture(scope="session")
def data():
    """The folder of real corpora and series."""
    if not os.environ.get("HMMRS_DATA"):
        pytest.skip("set HMMRS_DATA to the data folder (see docs/data.md)")
    return Path(os.environ["HMMRS_DATA"]).resolve()


def _simd_levels():
    before = hmmrs.simd_level()
    levels = {_core.set_simd_level(name) for name in ["scalar", "neon", "avx2", "avx512"]}
    _core.set_simd_level(before)
    return sorted(levels)


@pytest.fixture(params=_simd_levels())
def simd(request):
    """Runs a test at each SIMD level that this processor has."""
    before = hmmrs.simd_level()
    yield _core.set_simd_level(request.param)
    _core.set_simd_level(before)


@pytest.fixture
def threads():
    """``set_threads``, undone after the test."""
    before = hmmrs.get_threads()
    yield hmmrs.set_threads
    hmmrs.set_threads(before)


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail if any test is skipped")


def pytest_sessionfinish(session):
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and session.config.getoption("--no-skips"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
