"""What holds for the whole run: no test file is left out, and tests that share a costly fixture share a worker."""

import pytest

pytest_plugins = ["support.collection", "support.users"]

_IMAGE_FIXTURES = {"small_build", "docker_daemon"}
# Each worker would make its own of these, which takes a minute or more.
_COSTLY_FIXTURES = ("site", "docker_daemon")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    groups = {}
    for item in items:
        if _IMAGE_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.image)
        for name in _COSTLY_FIXTURES:
            if name in item.fixturenames:
                groups.setdefault(item.path, name)
    for item in items:
        item.add_marker(pytest.mark.xdist_group(groups.get(item.path, item.path.stem)))
