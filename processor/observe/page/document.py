"""The HTML, and the policy that keeps it from asking anything of anyone else."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from string import Template
from typing import NamedTuple

SCRIPTS = ("text.js", "charts.js", "map.js", "panels.js", "main.js")


class Document(NamedTuple):
    html: bytes
    policy: str  # for Content-Security-Policy


def chart_library() -> str:
    return (files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")


def live(library_url: str) -> Document:
    """It fetches the chart library and its content from where it came from."""
    return _document(f'<script src="{library_url}"></script>', "'self'", "'self'", "")


def self_contained(content: bytes) -> Document:
    library = chart_library()
    # With no "<", nothing in the data can end the element that holds it.
    inert = content.decode().replace("<", "\\u003c")
    return _document(f"<script>{library}</script>", _hash(library), "'none'", inert)


def _document(library: str, library_source: str, content_source: str, content: str) -> Document:
    script = '"use strict";\n' + "\n".join(map(_static, SCRIPTS))
    # Plotly styles its charts inline. Images may only be data, which is for the icon.
    policy = (
        f"default-src 'none'; script-src {library_source} {_hash(script)}; "
        f"connect-src {content_source}; style-src 'unsafe-inline'; img-src data:; "
        "base-uri 'none'; form-action 'none'"
    )
    html = Template(_static("page.html")).substitute(
        policy=policy, style=_static("page.css"), library=library, content=content, script=script
    )
    return Document(html.encode(), policy)


@cache
def _static(name: str) -> str:
    return (files(__package__) / "static" / name).read_text(encoding="utf-8")


def _hash(script: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
