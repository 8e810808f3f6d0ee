"""Reading the report of `shoal doctor --json`."""


def findings(report, topic=None, level=None):
    """Each as "TEXT -> REMEDY"."""
    return [
        f"{each['text']} -> {each['remedy']}"
        for each in report["findings"]
        if topic in (None, each["topic"]) and level in (None, each["level"])
    ]


def links(report, state):
    """The (from, to) of those in that state. From is None for the doctor's own host."""
    return {(link["from"], link["to"]) for link in report["links"] if link["state"] == state}
