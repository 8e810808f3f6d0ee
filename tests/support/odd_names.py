"""Names that would be markup, metrics or a terminal's commands if they were not kept as text."""

from typing import NamedTuple


class Name(NamedTuple):
    raw: str  # a lone surrogate stands for a byte that is not UTF-8
    shown: str


JOB = Name('<img src=x onerror=alert(1)>"} 1\\', '<img src=x onerror=alert(1)>"} 1\\')
WORKER = Name(
    "</script>\nup 0\x1b]0;title\x07\x1b[2J\x9b\u202e魚",
    r"</script>\x0aup 0\x1b]0;title\x07\x1b[2J\xc2\x9b\xe2\x80\xae魚",
)
DOMAIN = Name("'><b>%s%n\udcff", r"'><b>%s%n\xff")
