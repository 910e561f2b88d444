"""Stored results open, whole, in every later version."""

import json
import shutil

import pandas as pd
import pytest
from support import ROOT, wplse

FROZEN = ROOT / "tests/data/format1"


@pytest.fixture
def folder(tmp_path):
    """The results without their study or its code."""
    return shutil.copytree(FROZEN / "results", tmp_path / "results")


def test_format_1_opens_whole(folder):
    wplse("export", folder)
    wplse("tables", folder)
    for name in ("records", "summary"):
        expected, found = pd.read_csv(FROZEN / f"expected_{name}.csv"), pd.read_csv(folder / f"{name}.csv")
        if name == "summary":
            found = found[found["metric"].isin(expected["metric"])].reset_index(drop=True)
        pd.testing.assert_frame_equal(found[expected.columns], expected, rtol=1e-10)
    assert set(pd.read_csv(folder / "records.csv")["status"]) == {"ok", "warning", "failed"}


def test_a_newer_format_gets_a_clear_message_and_is_left_alone(folder):
    newer = json.dumps({"format_version": 2, "anything": "else"})
    (folder / "manifest.json").write_text(newer)
    for command in (["tables", folder], ["report", folder], ["run", FROZEN / "study.yaml", "--out", folder]):
        assert "is in record format 2" in wplse(*command, expect=2).err
    assert (folder / "manifest.json").read_text() == newer
