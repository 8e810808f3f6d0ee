"""Asking the HTTP ports of Shoal processes that a test has started."""

import http.client
import re
from typing import NamedTuple

from cluster import PATIENCE

HTTP = ("--http", "127.0.0.1:0")
TOKEN = "q3Zr+0/k9_Lm-x7TT4=="
BEARER = {"Authorization": f"Bearer {TOKEN}"}


class Answer(NamedTuple):
    code: int
    text: str
    headers: dict


def address_of(process):
    """HOST:PORT of its HTTP port, from its log."""
    return process.wait_until(lambda: re.search(r"serving http://(\S+?)/", process.stderr), "its HTTP port")[1]


def get(address, path, method="GET", **headers):
    connection = http.client.HTTPConnection(address, timeout=PATIENCE)
    try:
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        return Answer(response.status, response.read().decode(), dict(response.headers))
    finally:
        connection.close()


def samples(address, family, by, **headers):
    """The values of one family of metrics, by one of its labels."""
    lines = re.findall(rf"^{family}\{{(.*)\}} (\S+)$", get(address, "/metrics", **headers).text, re.MULTILINE)
    return {dict(re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', labels))[by]: float(value) for labels, value in lines}
