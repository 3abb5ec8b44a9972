"""Visitors of the page: one with plain HTTP, and the moves of one with a browser."""

import re
from html import unescape
from http.client import HTTPConnection
from http.cookies import SimpleCookie
from urllib.parse import urlencode

PHONE, DESKTOP = 360, 1280
PASSWORDS = {"password": "the worker's", "manager_password": "the manager's", "host": "127.0.0.1"}


class Visitor:
    def __init__(self, bench, role=None):
        self.port, self.cookies = bench.config.web.port, {}
        if role:
            assert self.ask("/login", {"name": "Ravi", "password": f"the {role}'s"}) == 303

    def ask(self, path, form=None, **headers):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        headers["Cookie"] = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        connection.request("GET" if form is None else "POST", path, form and urlencode(form, doseq=True), headers)
        response = connection.getresponse()
        for line in response.headers.get_all("Set-Cookie", ()):
            self.cookies |= {name: cookie.value for name, cookie in SimpleCookie(line).items()}
        self.text, self.location = response.read().decode(), response.getheader("Location")
        connection.close()
        return response.status

    def token(self):
        assert self.ask("/record?name=north") == 200
        return {"token": re.search(r'name="token" value="(.*?)"', self.text)[1]}

    def act(self, **form):
        return self.ask("/act", self.token() | form)

    @property
    def words(self):
        """The last page, as it reads."""
        shown = self.text.partition("<main")[2].partition('<div id="toasts"')[0]
        return " ".join(unescape(re.sub(r"<[^>]*>", " ", f"<{shown}")).split())

    def read(self, path):
        assert self.ask(path) == 200
        return self.words


def card(page, name):
    return page.locator(".card").filter(has=page.get_by_role("heading", name=name, exact=True))


def tap(scope, label):
    """It waits, as a person does, until the button is no longer dimmed."""
    scope.get_by_role("button", name=label).click()


def log_in(page, role):
    page.get_by_label("Your name").fill("Ravi")
    page.get_by_label("password").fill(f"the {role}'s")
    tap(page, "Log in")
