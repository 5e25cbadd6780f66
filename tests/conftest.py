"""`make test` hands whole files to its workers in order, so the long ones must not come last."""

LONGEST_FIRST = (
    "tests/translation/test_frameworks.py",
    "tests/porting/",
    "tests/site/",
    "tests/checking/",
)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: [not item.nodeid.startswith(start) for start in LONGEST_FIRST])
