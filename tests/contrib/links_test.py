"""Checks that the manual's links resolve, and that each page which another file names exists."""

import re
import unittest

from client.mock import SOURCE

PAGES = [SOURCE / "README.md", SOURCE / "CHANGELOG.md", *sorted(SOURCE.glob("docs/*.md"))]
MAY_NAME_A_PAGE = ["client", "contrib", "daemon", "docs/man", "etc", "lib", "schema", "tests"]
# With or without its folder, as the man pages and messages give only the name.
PAGE_NAME = re.compile(rb"(?<![\w./}-])(?:docs/)?([a-z][a-z-]*\.md)\b")
BUILD_OUTPUT = {".a", ".log", ".o", ".Po", ".pyc", ".trs"}


def prose_of(page):
    """Without the fenced blocks, in which a # starts a comment and not a heading."""
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors_of(page):
    """As GitHub derives them from the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors_of(target))


def pages_named_in(file):
    content = file.read_bytes()
    if file.suffix in BUILD_OUTPUT or b"\0" in content:
        return set()
    return {name.decode() for name in PAGE_NAME.findall(content)}


class LinksTest(unittest.TestCase):
    maxDiff = None

    def test_every_relative_link_resolves(self):
        broken = [
            f"{page.name}: {link}"
            for page in PAGES
            for link in re.findall(r"\]\(([^):\s]+)\)", prose_of(page))
            if not resolves(page, link)
        ]
        self.assertEqual(broken, [])

    def test_every_page_that_a_file_names_exists(self):
        files = [file for folder in MAY_NAME_A_PAGE for file in (SOURCE / folder).rglob("*")]
        missing = [
            f"{file.relative_to(SOURCE)}: {name}"
            for file in [*files, SOURCE / "docs/openapi.json"]
            if file.is_file()
            for name in pages_named_in(file)
            if not (SOURCE / "docs" / name).exists()
        ]
        self.assertEqual(missing, [])


if __name__ == "__main__":
    unittest.main()
