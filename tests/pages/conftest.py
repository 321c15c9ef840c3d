from tests.support.app import plant  # noqa: F401
