"""A comparison's outcome, as data, as lines of text and as JUnit."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any
from xml.etree import ElementTree

from uast_ros.comparison.judging import Comparison, Pair, Target
from uast_ros.media.run_metadata import RunMetadata

Summary = dict[str, Any]

VERDICTS = "error", "regression", "partial", "ok"  # The worst comes first.


def _located(pair: Pair | None) -> Summary | None:
    if pair is None:
        return None
    number, stamp, _ = pair.moment
    return {"frame": number, "stamp": stamp, "id": pair.id, "kind": pair.kind, "text": str(pair)}


def _counted(pairs: list[Pair]) -> Summary:
    differing = [pair for pair in pairs if pair.difference]
    return {
        "compared": len(pairs),
        "differing": len(differing),
        "kinds": dict(Counter(pair.kind for pair in differing).most_common()),
        "first_difference": _located(next(iter(differing), None)),
    }


def _of_target(target: Target, labels: bool) -> Summary:
    failures = [{"text": text, "first": _located(first)} for text, first in target.failures]
    summary = {"passed": not failures, "failures": failures, **_counted(target.pairs)}
    if labels:
        summary["false_confident"] = target.false_confident
        summary["longest_wrong_spell"] = max(map(target.frames_in, target.wrong_spells), default=0)
    return summary


def _made_with(metadata: RunMetadata) -> Summary:
    names = "model_sha256", "engine", "precision"
    return dict(metadata.get("parameters", {})) | {n: metadata[n] for n in names if n in metadata}


def summarised(comparison: Comparison) -> Summary:
    sides = {"run": comparison.run, "reference": comparison.reference}
    return {
        "verdict": comparison.verdict,
        **_counted(comparison.pairs),
        "first_failure": _located(comparison.first_failure),
        "targets": {
            name: _of_target(target, comparison.reference.labels)
            for name, target in comparison.targets.items()
        },
        "problems": comparison.problems,
        "unjudged": comparison.unjudged,
        "tolerances": comparison.tolerances._asdict(),
        **{role: {"path": str(run.path)} | _made_with(run.metadata) for role, run in sides.items()},
    }


def not_compared(verdict: str, cause: object) -> Summary:
    return {"verdict": verdict, "targets": {}, "problems": [str(cause)]}


def worst_verdict(summaries: Iterable[Summary]) -> str:
    return str(min((summary["verdict"] for summary in summaries), key=VERDICTS.index))


def tally(summaries: Mapping[str, Summary]) -> str:
    """The last line of a comparison of two folders."""
    counts = Counter(summary["verdict"] for summary in summaries.values())
    each = ", ".join(f"{counts[verdict]} {verdict}" for verdict in VERDICTS if counts[verdict])
    return f"{worst_verdict(summaries.values())}: {len(summaries)} runs ({each})"


def as_lines(summary: Summary) -> list[str]:
    if "compared" not in summary:
        return [f"{summary['verdict']}: {problem}" for problem in summary["problems"]]
    lines = [f"{summary['verdict']}: {summary['differing']} of {summary['compared']} boxes differ"]
    if first := summary["first_failure"] or summary["first_difference"]:
        lines.append(f"first: {first['text']}")
        lines.append("by kind: " + ", ".join(f"{n} {kind}" for kind, n in summary["kinds"].items()))
    for name, target in summary["targets"].items():
        lines += [f"{name!r} fails: {failure['text']}" for failure in target["failures"]]
        if spell := target.get("longest_wrong_spell"):
            lines.append(
                f"{name!r} is TRACKING on {target['false_confident']:.3f} of the frames where it "
                f"is off the target, for up to {spell} in a row"
            )
    if unjudged := summary["unjudged"]:
        lines.append(f"not judged, as only one of the two records it: {', '.join(unjudged)}")
    for name, before in summary["reference"].items():
        now = summary["run"].get(name, before)
        if name != "path" and now != before and str(now) != str(before):  # NaN equals nothing.
            lines.append(f"{name} is {now}, and was {before}")
    return lines + [f"partial: {problem}" for problem in summary["problems"]]


def as_junit(summaries: Mapping[str, Summary]) -> str:
    """A test suite for each run, by its name, which is empty if there is only one."""
    root = ElementTree.Element("testsuites")
    root.extend([_suite(name, summary) for name, summary in summaries.items()])
    for element in (root, *root):
        for name, tag in {"tests": "testcase", "failures": "failure", "errors": "error"}.items():
            element.set(name, str(len(list(element.iter(tag)))))
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode") + "\n"


def _suite(run: str, summary: Summary) -> ElementTree.Element:
    """A test case for each target, and one for the inputs."""
    suite = ElementTree.Element("testsuite", name=_printable(run) or "uast compare")
    classname = "uast.compare" + (f".{_printable(run)}" if run else "")

    def case(name: str, outcome: str, causes: list[str]) -> None:
        element = ElementTree.SubElement(suite, "testcase", classname=classname, name=name)
        if message := _printable("; ".join(causes)):
            ElementTree.SubElement(element, outcome, message=message).text = message

    for name, target in summary["targets"].items():
        causes = [f"{each['text']}; first {each['first']['text']}" for each in target["failures"]]
        case(f"target {name!r}", "failure", causes)
    case("inputs are whole", "error", [] if summary["verdict"] == "ok" else summary["problems"])
    return suite


def _printable(text: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return "".join(character if character.isprintable() else " " for character in text)
