from tests.support.app import server  # noqa: F401
