"""The book's Sphinx extension: formulas, folded sections, contents, notebooks and search.

None of it needs a server or a network.
"""

import json
import shutil
from html import escape
from pathlib import Path
from typing import Any

from docutils import nodes
from latex2mathml.converter import convert

# A section with this title is folded away, and so is each section under the other.
_FOLDED, _FOLDS_ITS_PARTS = "Provenance", "More detail"
# Where the build puts the notebooks as they were before it executed them.
NOTEBOOKS = "_notebooks"
_SECTIONS = "sections.js"
_ADDRESS = "ADDRESS-OF-THE-REPOSITORY"


def setup(app: Any) -> dict[str, bool]:
    app.add_html_math_renderer("mathml", (_inline_formula, None), (_block_formula, None))
    app.add_config_value("numeracy_repository", "", "env")
    app.connect("source-read", _fill_address)
    app.connect("doctree-resolved", _fold)
    app.connect("html-page-context", _add_to_page)
    app.connect("build-finished", _write_files)
    return {"parallel_read_safe": True}


def _inline_formula(writer: Any, node: Any) -> None:
    writer.body.append(convert(node.astext()))
    raise nodes.SkipNode


def _block_formula(writer: Any, node: Any) -> None:
    formula = convert(node.astext(), display="block")
    writer.body.append(f'<div class="formula" tabindex="0">{formula}</div>')
    raise nodes.SkipNode


def _fill_address(app: Any, _: str, source: list[str]) -> None:
    source[0] = source[0].replace(_ADDRESS, app.config.numeracy_repository or _ADDRESS)


def _fold(_: Any, doctree: Any, __: str) -> None:
    for section in list(doctree.findall(nodes.section)):
        above = section.parent[0].astext() if isinstance(section.parent, nodes.section) else ""
        if section[0].astext() == _FOLDED or above == _FOLDS_ITS_PARTS:
            opening = '<details class="folded"><summary>Show this section</summary>'
            section.insert(1, nodes.raw("", opening, format="html"))
            section.append(nodes.raw("", "</details>", format="html"))


def _add_to_page(app: Any, page: str, _: str, context: dict[str, Any], doctree: Any) -> None:
    """Below a page's title: its contents, for a narrow window, and a link to its notebook."""
    if page == "search":
        app.add_js_file(_SECTIONS)
    if doctree is None:
        return
    tools, name = "", f"{NOTEBOOKS}/{Path(page).name}.ipynb"
    if (
        Path(app.env.doc2path(page)).suffix == ".ipynb"
        and (Path(app.srcdir).parent / name).exists()
    ):
        tools += (
            f'<a download href="{escape(context["pathto"](name, 1))}">Download this notebook</a>'
        )
    if len(sections := list(doctree.findall(nodes.section))[1:]) > 1:
        links = (f'<li><a href="#{s["ids"][0]}">{escape(s[0].astext())}</a></li>' for s in sections)
        tools += f"<details><summary>On this page</summary><ul>{''.join(links)}</ul></details>"
    context["body"] = context["body"].replace("</h1>", f'</h1><div class="tools">{tools}</div>', 1)


def _write_files(app: Any, error: Exception | None) -> None:
    """The notebooks, and each section's text for the search page."""
    if error:
        return
    if (notebooks := Path(app.srcdir).parent / NOTEBOOKS).is_dir():
        shutil.copytree(notebooks, Path(app.outdir, NOTEBOOKS), dirs_exist_ok=True)
    found = [
        [
            f"{page}.html#{section['ids'][0]}",
            app.env.titles[page].astext(),
            *_title_and_text(section),
        ]
        for page in sorted(app.env.found_docs)
        for section in app.env.get_doctree(page).findall(nodes.section)
    ]
    Path(app.outdir, "_static", _SECTIONS).write_text(
        f"const SECTIONS = {json.dumps(found)};\n", "utf-8"
    )


def _title_and_text(section: Any) -> tuple[str, str]:
    own = (child for child in section.children[1:] if not isinstance(child, nodes.section))
    parts = (
        part
        for child in own
        for part in child.findall(lambda n: isinstance(n, nodes.paragraph | nodes.term))
    )
    return section[0].astext(), " ".join(" ".join(part.astext() for part in parts).split())
