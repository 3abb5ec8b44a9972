from tests.web.conftest import browser, farm, page  # noqa: F401
