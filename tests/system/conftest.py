"""Fixtures. Whatever they start or make is gone when the test ends, pass or fail."""

import contextlib

import pytest

pytest.register_assert_rewrite("harness")

from harness.cgroups import Cgroups
from harness.machine import WITHOUT_COUNTERS
from harness.process import Process
from harness.tool import Tool
from harness.workloads import Workloads


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """The soak is the longest file of guest tests, so it must not start last."""
    items.sort(key=lambda item: item.path.name != "test_guest_soak.py")


@pytest.fixture
def cleanup():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def corebusy(cleanup, request):
    is_accounting = request.node.get_closest_marker("accounting")
    return Tool(cleanup, *WITHOUT_COUNTERS if is_accounting else ())


@pytest.fixture
def workloads(cleanup):
    return Workloads(cleanup)


@pytest.fixture
def cgroups(cleanup):
    return Cgroups(cleanup)


@pytest.fixture
def spawn(cleanup):
    """Starts any other program in the background: spawn("sleep", 5, cpu=1)."""
    return lambda *argv, **options: cleanup.enter_context(Process(argv, **options))
