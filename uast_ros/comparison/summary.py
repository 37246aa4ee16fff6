"""A comparison's outcome, as data, as lines of text and as JUnit."""

from __future__ import annotations

from typing import Any
from xml.etree import ElementTree

from uast_ros.comparison.judging import Comparison, Pair, differing
from uast_ros.media.run_metadata import RunMetadata

Summary = dict[str, Any]


def _counted(pairs: list[Pair]) -> Summary:
    differ = differing(pairs)
    first = None
    if differ:
        number, stamp, _ = differ[0].moment
        first = {"frame": number, "stamp": stamp, "id": differ[0].id, "text": str(differ[0])}
    return {"compared": len(pairs), "differing": len(differ), "first_difference": first}


def _made_with(about: RunMetadata) -> Summary:
    used = {name: about[name] for name in ("model_sha256", "engine", "precision") if name in about}
    return dict(about.get("parameters", {})) | used


def summarised(comparison: Comparison) -> Summary:
    sides = {"run": comparison.run, "reference": comparison.reference}
    return {
        "verdict": comparison.verdict,
        **_counted(comparison.pairs),
        "targets": {
            name: {"passed": not comparison.fails(name), **_counted(pairs)}
            for name, pairs in comparison.targets.items()
        },
        "problems": comparison.problems,
        "tolerances": comparison.tolerances._asdict(),
        **{role: {"path": str(run.path)} | _made_with(run.about) for role, run in sides.items()},
    }


def failed(error: Exception) -> Summary:
    return {"verdict": "error", "targets": {}, "problems": [str(error)]}


def as_lines(summary: Summary) -> list[str]:
    lines = [f"{summary['verdict']}: {summary['differing']} of {summary['compared']} boxes differ"]
    if first := summary["first_difference"]:
        lines.append(f"first: {first['text']}")
    for name, before in summary["reference"].items():
        if name != "path" and (now := summary["run"].get(name, before)) != before:
            lines.append(f"{name} is {now}, and was {before}")
    return lines + [f"partial: {problem}" for problem in summary["problems"]]


def as_junit(summary: Summary) -> str:
    """A test case for each target, and one for the inputs."""
    suite = ElementTree.Element("testsuite", name="uast compare")

    def case(name: str, outcome: str | None, message: str) -> None:
        element = ElementTree.SubElement(suite, "testcase", classname="uast.compare", name=name)
        if outcome:
            printable = "".join(c if c.isprintable() else " " for c in message)
            ElementTree.SubElement(element, outcome, message=printable).text = printable

    for name, target in summary["targets"].items():
        first = (target["first_difference"] or {}).get("text")
        message = f"{target['differing']} of {target['compared']} frames differ; first {first}"
        case(f"target {name!r}", None if target["passed"] else "failure", message)
    whole = summary["verdict"] == "ok" or not summary["problems"]
    case("inputs are whole", None if whole else "error", "; ".join(summary["problems"]))
    for name, tag in {"tests": "testcase", "failures": "failure", "errors": "error"}.items():
        suite.set(name, str(len(list(suite.iter(tag)))))
    root = ElementTree.Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode") + "\n"
