import conformance
import pytest


@pytest.mark.parametrize("run", conformance.CHECKS, ids=lambda run: run.__name__)
def test_within_limits(run, shared):
    checks = list(run(shared / "conformance"))
    assert any(check.limit is not None for check in checks)
    assert [check for check in checks if not check.passed] == []
