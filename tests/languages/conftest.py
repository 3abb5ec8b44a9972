from tests.web.conftest import browser, farm, page

__all__ = ["browser", "farm", "page"]
