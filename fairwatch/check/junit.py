"""A verdict as JUnit XML: red is a failure, inconclusive an error, and yellow a pass that says why."""

import re
from collections import Counter
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from fairwatch.check.verdict import Verdict

_TAGS = {"red": "failure", "inconclusive": "error", "skipped": "skipped"}
# XML cannot hold these even escaped, and a group's name may.
_UNWRITABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def junit_xml(verdict: Verdict) -> bytes:
    counts = Counter(finding.status for finding in verdict.findings)
    totals = {
        "tests": str(counts.total()),
        "failures": str(counts["red"]),
        "errors": str(counts["inconclusive"]),
        "skipped": str(counts["skipped"]),
    }
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", totals, name=f"fairwatch.{verdict.model}")
    for finding in verdict.findings:
        case = SubElement(suite, "testcase", classname=f"fairwatch.{verdict.model}", name=finding.name, time="0")
        if finding.status in _TAGS:
            SubElement(case, _TAGS[finding.status], message=finding.detail)
        SubElement(case, "system-out").text = f"{finding.status}: {finding.detail}"
    SubElement(suite, "system-out").text = "\n".join([verdict.headline, *verdict.notes])
    indent(root)
    return _UNWRITABLE.sub("?", tostring(root, "unicode")).encode()
