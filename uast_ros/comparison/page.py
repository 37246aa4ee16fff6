"""Comparisons as one HTML page that needs no other file, no script and no network."""

from __future__ import annotations

import base64
from collections.abc import Iterable, Mapping
from html import escape

from uast_ros.comparison.charts import charts, is_lost
from uast_ros.comparison.judging import Comparison, Pair, spells
from uast_ros.comparison.summary import VERDICTS, Summary, as_lines, tally, worst_verdict
from uast_ros.comparison.thumbnails import Exhibit

LISTED = 20  # Lost spans, of each target.
STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2330; background: white; max-width: 1080px;
  margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere }
.ok { color: #1a7f37 } .regression, .error { color: #cf222e } .partial { color: #9a6700 }
section + section, table + section { border-top: 1px solid #d0d7de; margin-top: 2em }
p { margin: 0.4em 0 } table { margin: 0.8em 0 } small { color: #57606a }
th, td { padding: 2px 18px 2px 0; text-align: left; vertical-align: top }
th, td:first-child { white-space: nowrap }
svg { width: 100% } svg text { font-size: 12px; fill: #57606a } line { stroke: #d0d7de }
path { fill: none; stroke: currentColor; stroke-width: 1.5; stroke-linecap: round }
rect { fill: currentColor }
.run { color: #1e90ff } .reference { color: orange } path.reference { stroke-width: 3.5 }
.lost { color: #d8dee4 } .wrong { color: #ffc9c9 } .differs { color: #cf222e }
figure { margin: 0 0 1.2em } figcaption { font-size: 14px; margin-bottom: 4px }
img { max-width: 100% }
"""
KEY = {"run": "run", "reference": "reference", "lost": "the run is lost", "differs": "they differ"}
LABELS_KEY = KEY | {"reference": "label", "wrong": "false confident"}


def as_page(summaries: Mapping[str, Summary], details: Mapping[str, str]) -> str:
    """Both are by the run's name, which is empty if there is only one. The worst comes first."""
    names = sorted(summaries, key=lambda name: VERDICTS.index(summaries[name]["verdict"]))
    verdict, parts = worst_verdict(summaries.values()), []
    if names != [""]:
        rows = [(name, as_lines(summaries[name])[0]) for name in names]
        parts.append(f'<h1 class="{verdict}">{tally(summaries)}</h1>')
        parts.append(_table([("Run", "Outcome"), *rows]))
    for name in names:
        headline, *notes = map(escape, as_lines(summaries[name]))
        title = f"{escape(name)}: {headline}" if name else headline
        parts.append(f'<section><h1 class="{summaries[name]["verdict"]}">{title}</h1>')
        parts += [*(f"<p>{note}</p>" for note in notes), details.get(name, ""), "</section>"]
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    head += f"<title>uast compare: {verdict}</title><style>{STYLE}</style>"
    return f'<!doctype html>\n<html lang="en">{head}\n' + "\n".join(parts) + "\n</html>\n"


def details_of(
    comparison: Comparison, summary: Summary, exhibits: list[Exhibit], pictures: dict[int, bytes]
) -> str:
    """One run's part of the page: what was compared, the pictures and each target's charts."""
    shown = "path", "model", "engine"
    sides = [
        (role, *(summary[role].get(name, "") for name in shown)) for role in ("run", "reference")
    ]
    limits = (f"{k} {value:g}" for k, value in summary["tolerances"].items() if value is not None)
    key = LABELS_KEY if comparison.reference.labels else KEY
    parts = [
        _table([("", *shown), *sides]),
        f"<p><small>Tolerances: {', '.join(limits)}.</small></p><p>",
        *(f'<span class="{kind}">■</span> {text} &ensp;' for kind, text in key.items()),
        "</p>",
    ]
    if len(pictures) < len(exhibits):
        parts.append("<p>For the pictures that are missing, name the footage with --input.</p>")
    headings = [
        "First failure" if comparison.first_failure else "First difference",
        "The worst others",
    ]
    for place, exhibit in enumerate(exhibits):
        parts += [f"<h2>{heading}</h2>" for heading in headings[place : place + 1]]
        parts.append(_figure(exhibit, pictures.get(place)))
    origin = comparison.pairs[0].moment.stamp or 0
    for name, target in comparison.targets.items():
        count = f"{len(target.differing)} of {len(target.pairs)} frames differ"
        parts.append(f"<h2>{escape(name)}: {count}</h2>")
        parts.append(charts(target.pairs, origin, comparison.reference.labels))
        parts.append(_lost_spans(target.pairs))
    return "\n".join(parts)


def _table(rows: Iterable[Iterable[object]]) -> str:
    """The first row is the heading."""
    lines = (
        "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in row)
        for index, row in enumerate(rows)
        for tag in ["td" if index else "th"]
    )
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


def _lost_spans(pairs: list[Pair]) -> str:
    spans = spells(pairs, is_lost)
    if not spans:
        return "<p>It is never lost.</p>"
    longest = sorted(sorted(spans, key=len, reverse=True)[:LISTED], key=lambda span: span[0])
    rows = [(pairs[span[0]].moment, pairs[span[-1]].moment, len(span)) for span in longest]
    more = f"<p>These are the longest of {len(spans)}.</p>" if len(spans) > LISTED else ""
    return _table([("Lost from", "to", "Frames"), *rows]) + more


def _figure(exhibit: Exhibit, jpeg: bytes | None) -> str:
    pair, frames = exhibit
    source = f"data:image/jpeg;base64,{base64.b64encode(jpeg or b'').decode()}"
    image = f'<img alt="the frame, and close-ups of the boxes" src="{source}">' if jpeg else ""
    lasting = f"for {frames} frames" if frames > 1 else "for one frame"
    caption = f"<b>{pair.kind.capitalize()}</b>, {lasting}. {escape(str(pair))}"
    return f"<figure><figcaption>{caption}</figcaption>{image}</figure>"
