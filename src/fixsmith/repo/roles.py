"""Tells tests and test-runner configuration from product source, by path."""

import re

_TEST_FILE = re.compile(
    r"""
    (^|/)(test_[^/]*|[^/]*_tests?|tests)\.(py|rs)$ | ^test\.py$
    | [._-](test|spec)\.[cm]?[jt]sx?$ | (^|/)test(-[^/]*)?\.[cm]?[jt]s$
    | _test\.go$
    """,
    re.VERBOSE,
)
_KEPT_WITH_TESTS = re.compile(
    r"""
    (^|/)(tests|__tests__|__snapshots__|__mocks__|__fixtures__|testdata|src/test)/
    | ^(test|testing|spec)/
    # Below the top, a Python package named `test` is a product, such as django/test.
    | (^|/)test/.*\.([cm]?[jt]sx?|json)$
    | (^|/)conftest\.py$ | \.(snap|snapshot|ambr|golden)$
    | \.(tst|test-d)\.[cm]?tsx?$
    """,
    re.VERBOSE,
)
_RUNNER_CONFIG = re.compile(
    r"""
    (^|/)(
        conftest\.py | \.?pytest\.(ini|toml) | tox\.ini | setup\.cfg | pyproject\.toml | noxfile\.py
        | (site|user)customize\.py | [^/]*\.pth | (GNUm|M|m)akefile | fixsmith\.toml
        | run[_-]?tests\.(py|sh) | manage\.py
        | package\.json | \.npmrc | \.taprc | \.mocharc\.\w+ | setupTests\.[jt]sx?
        | (jest|vitest|ava)\.(config|setup|workspace|projects)\.[\w.]+ | vite\.config\.\w+
        | Cargo\.toml | \.cargo/config(\.toml)? | nextest\.toml | go\.work
    )$
    """,
    re.VERBOSE,
)


def is_test_file(path: str) -> bool:
    """A file whose name says that it holds tests."""
    return bool(_TEST_FILE.search(path)) and not is_runner_config(path)


def is_test(path: str) -> bool:
    """A test, or data and helpers kept among tests."""
    return bool(_KEPT_WITH_TESTS.search(path) or _TEST_FILE.search(path))


def is_runner_config(path: str) -> bool:
    """A file that can decide which tests run and how they are reported."""
    return bool(_RUNNER_CONFIG.search(path))


def is_source(path: str) -> bool:
    return not is_test(path) and not is_runner_config(path)
