"""A person at the pages, without a real browser."""

import json
import re
import urllib.request
from html import unescape
from http.cookiejar import CookieJar
from urllib.parse import urlencode


class Browser:
    """Signed in through the link that `toldonce open` prints, as curation requires."""

    def __init__(self, machine):
        self.url, self.cookies = machine.url, CookieJar()
        handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor(self.cookies)
        self.opener = urllib.request.build_opener(*handlers)
        self.read(machine.run("open").strip())

    def read(self, request):
        with self.opener.open(request, timeout=60) as response:
            return response.read().decode()

    def send(self, method, route, body):
        headers = {"Content-Type": "application/json", "X-CSRFToken": self._csrf()}
        url = f"{self.url}/api/agents/{route}"
        self.read(urllib.request.Request(url, json.dumps(body).encode(), headers, method=method))

    def submit(self, path, **form):
        data = urlencode(form | {"csrfmiddlewaretoken": self._csrf()}).encode()
        return self.read(urllib.request.Request(self.url + path, data))

    def commands(self, path):
        """The lines that a page offers to copy."""
        return [unescape(line) for line in re.findall(r'class="copy"><code>(.*?)</code>', self.read(self.url + path))]

    def download(self, path, folder):
        folder.mkdir(exist_ok=True)
        with self.opener.open(self.url + path, timeout=60) as response:
            (folder / response.headers.get_filename()).write_bytes(response.read())

    def _csrf(self):
        return next(cookie.value for cookie in self.cookies if "csrf" in cookie.name)
