from tests.support.browser import chromium, server, start_server, visit  # noqa: F401
