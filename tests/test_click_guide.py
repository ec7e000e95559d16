"""The guide to a click model runs as it stands, and its models learn."""

import re
import shlex

import pytest

from .support import ROOT


@pytest.mark.slow
def test_the_guide(cli, tmp_path, monkeypatch, torch):
    monkeypatch.chdir(tmp_path)
    names = {}
    summaries = []
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", (ROOT / "docs/clicks.md").read_text(), re.S):
        if language == "python":
            exec(code, names)
        for command in code.replace("\\\n", "").splitlines() if language == "sh" else []:
            status, _, summary = cli(*shlex.split(command)[1:])
            assert status == 0, summary
            summaries.append(summary)
    assert names["trees_auc"] > 0.68 and names["auc_after"] > max(0.7, names["auc_before"] + 0.02)
    assert "unknown ad: '3" in summaries[1] and "100 new" in summaries[2]
    assert names["unknown"] == {"ad": {"999": 1}}
