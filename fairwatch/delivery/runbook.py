"""The runbook as a web page, so that an alert's link opens wherever fairwatch is installed."""

import re
from functools import cache
from importlib.resources import files

from fairwatch.render.html import base_styles

_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>fairwatch runbook</title><link rel="icon" href="data:,">
<style>{style}
main {{ max-width: 52rem; margin: auto; padding: 1rem 1rem 70vh; display: block }}
main h2 {{ margin-top: 2rem }} main td, main th {{ text-align: left; white-space: normal }} pre {{ overflow-x: auto }}
td code {{ white-space: nowrap }} pre code {{ padding: 0 }} li table {{ margin-bottom: 1rem }}
</style>
<main>{body}</main></html>
"""


@cache
def runbook_page() -> str:
    from markdown_it import MarkdownIt

    body = MarkdownIt("js-default").render((files("fairwatch") / "delivery/runbook.md").read_text("utf-8"))
    # The same anchors as a Git host gives these headings.
    body = re.sub(
        r"<h2>(.*?)</h2>", lambda found: f'<h2 id="{found[1].lower().replace(" ", "-")}">{found[1]}</h2>', body
    )
    return _PAGE.format(style=base_styles(), body=body)
