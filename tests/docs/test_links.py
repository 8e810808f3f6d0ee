"""Every relative link in the Markdown files leads to a file, and to a heading if it names one."""

import re
from collections import Counter

from cluster import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/*.md")])


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.S | re.M)


def anchors(page):
    """As GitHub makes them: a heading that is repeated gets -1, -2 and so on."""
    titles = re.findall(r"^#+ (.+)", prose(page), re.M)
    slugs = Counter(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles)
    return {f"{slug}-{index}" if index else slug for slug, count in slugs.items() for index in range(count)}


def links(page):
    """Each as it is written, with the file and the anchor that it names."""
    for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            yield link, (page.parent / path).resolve() if path else page, anchor


def broken_links(page):
    return [link for link, file, anchor in links(page) if not file.exists() or (anchor and anchor not in anchors(file))]


def test_every_link_resolves():
    assert [f"{page.relative_to(ROOT)}: {link}" for page in PAGES for link in broken_links(page)] == []


def test_the_readme_leads_to_every_page_of_the_manual():
    pages = {ROOT / "docs/tutorial.md", *ROOT.glob("docs/guide/*.md"), *ROOT.glob("docs/reference/*.md")}
    assert pages - {file for _, file, _ in links(ROOT / "README.md")} == set()


def test_a_missing_file_or_heading_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# Why `a` b?\n```\n# code\n```\n[1](#why-a-b) [2](page.md#code) [3](gone.md) [4](page.md)\n")
    assert broken_links(page) == ["page.md#code", "gone.md"]
