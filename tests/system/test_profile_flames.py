"""The flame graph in a real browser."""

import os
import re
from xml.etree import ElementTree

from harness.process import run
from harness.profiles import folded_stacks
from pytest import approx

SVG = "{http://www.w3.org/2000/svg}"


def rendered(file, query, profile_folder):
    """The document after its script has run."""
    quiet = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
             "--disable-component-update", "--disable-sync", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
    result = run("chromium", "--headless", *quiet, f"--user-data-dir={profile_folder}", "--window-size=500,600",
                 "--dump-dom", f"file://{file}?{query}")
    return ElementTree.fromstring(result.stdout)


def test_search_counts_each_stack_once_and_labels_fit(corebusy, workloads, tmp_path):
    data, file = tmp_path / "data", tmp_path / "flames.svg"
    corebusy.run("record", "-g", "-o", data, "--", *workloads.argv("split", seconds=0.3))
    corebusy.run("report", data, "-o", file)
    stacks = folded_stacks(corebusy.run("report", data, "--format=folded").stdout)
    pattern = "^(sixty|repeat_until)$"
    held = sum(time for stack, time in stacks.items() if any(re.search(pattern, name) for name in stack))
    page = rendered(file, f"s={pattern}", tmp_path / "browser")
    shown = re.search(r"([\d.]+)% matched", page.findtext(f".//{SVG}text[@id='search']"))
    assert float(shown[1]) == approx(100 * held / sum(stacks.values()), abs=0.2)
    for frame in page.findall(f"{SVG}svg"):
        name, label = frame.findtext(f"{SVG}title").split("\n")[0], frame.findtext(f"{SVG}text")
        assert ("match" in frame.get("class")) == bool(re.search(pattern, name))
        assert label in ("", name) or (label.endswith("…") and name.startswith(label[:-1]))
        assert 6 * len(label) <= 500 * float(frame.get("width").rstrip("%")) / 100
