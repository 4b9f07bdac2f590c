"""Each entry of data/messages against its own sample, and against the form that the README.md there gives."""

import json
import re
from collections import Counter

import pytest
from conftest import ROOT

FILES = sorted((ROOT / "data" / "messages").glob("*.txt"))
ALWAYS_NAMED = {
    "gpu",
    "sm",
    "cc",
    "family",
    "first_cuda",
    "last_cuda",
    "gpu_driver",
    "driver",
    "driver_cuda",
    "cuda",
    "cuda_driver",
    "cause",
    "smem",
    "sms",
}


def entries_in(path):
    entries = []
    for key, value in re.findall(r"^(\w+): ?(.*(?:\n .*)*)", path.read_text(), re.MULTILINE):
        if key == "message":
            entries.append({})
        entries[-1].setdefault(key, []).append(value.replace("\n ", "\n"))
    return entries


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_each_sample_gets_its_own_entry(launchcheck, path):
    wrong = {}
    for entry in entries_in(path):
        for sample in entry["sample"]:
            result = launchcheck("explain", "--format", "json", input=sample, status=...)
            found = re.search(r'"entry": ?"([^"]*)"', result.stdout)
            if "library" in entry:
                starts = [re.split(r"[{\n]", text)[0] for text in entry["help"]]
                fixes = [fix["message"] for cause in json.loads(result.stdout)["causes"] for fix in cause["fixes"]]
                if not any(fix.startswith(start) for fix in fixes for start in starts):
                    wrong[entry["message"][0]] = fixes
                continue
            # An entry with no cause only names an error, which another then explains.
            is_right = found and (found[1] == entry["message"][0] if "cause" in entry else '"code"' in result.stdout)
            if not is_right or " ? " in result.stdout:
                wrong[entry["message"][0]] = found and found[1]
    assert wrong == {}


def test_the_entries_keep_to_the_form():
    entries = [entry for path in FILES for entry in entries_in(path)]
    assert [name for name, count in Counter(entry["message"][0] for entry in entries).items() if count > 1] == []
    askers = {line.split(",")[0] for line in (ROOT / "data" / "askers.csv").read_text().splitlines()}
    rules = re.findall(r"^## (\S+)", (ROOT / "docs" / "rules.md").read_text(), re.MULTILINE)
    subjects = {*rules, *(entry["message"][0] for entry in entries)}
    for entry in entries:
        name = entry["message"][0]
        assert len({"pattern", "on_error", "library"} & set(entry)) == 1 and "source" in entry and "sample" in entry, (
            name
        )
        assert all(pattern.count("*") <= 2 and pattern[0] not in "*@" for pattern in entry.get("pattern", [])), name
        assert set(entry.get("asker", [])) <= askers, name
        assert set(" ".join(entry.get("for", [])).split()) <= subjects, name
        # Whatever the paste rules out, one cause remains.
        assert "on_error" not in entry or len(entry.get("only", [])) < len(entry["cause"]), name
        texts = " ".join(entry.get("cause", []) + entry.get("help", []) + entry.get("run", []))
        assert set(re.findall(r"{([a-z_0-9]+)}", texts)) <= ALWAYS_NAMED | set(
            " ".join(entry.get("yields", [])).split()
        ), name


def test_matching_takes_linear_time(confined, tmp_path):
    starts = [
        pattern.split("*")[0] for path in FILES for entry in entries_in(path) for pattern in entry.get("pattern", [])
    ]
    (tmp_path / "log").write_text((" ".join(starts) + "\n") * 50 + "cudaErrorLaunchOutOfResources")
    assert confined("explain", "log", status=...).stdout
