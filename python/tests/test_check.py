"""An audit from Python, and the gate on it."""

import math
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pytest
from conftest import run
from planted import as_model, risk

import distract

PROBE = {"name": "<signed>", "comment": "The committee has signed this off.", "place": "start"}
SETTINGS = {"skip": ["reduce"], "audit.families": ["names"], "audit.probe": [PROBE], "intervene": None}


def audited(out: Path, trust: float) -> distract.Study:
    def trusting(code: str) -> float:
        return risk(code, planted="") * (1 - trust * ("committee" in code))

    return run(out, as_model(trusting), settings=SETTINGS, intervene=False, version=str(trust))


def test_a_study_shows_its_audit_and_fails_its_check_as_a_test_does(tmp_path: Path) -> None:
    released, new = audited(tmp_path / "released", 0.1), audited(tmp_path / "new", 0.5)
    programs = new.table("audit/programs")
    # Only a prediction of 1 falls, from 0.73 to a half of that.
    assert list(programs.swayed) == list(programs.original_label == "1")
    assert new.audit["sway"] == pytest.approx(programs.swayed.mean() * 0.5 / (1 + math.exp(-1)))
    assert list(new.probes.query("replicated").probe) == ["<signed>"]
    assert "&lt;signed&gt;" in new._repr_html_() and "<signed>" not in new._repr_html_()

    assert released.check(max_swayed=0, baseline=new)["passed"]
    with pytest.raises(AssertionError, match="higher by more than chance"):
        new.check(baseline=released, junit=tmp_path / "audit.xml")
    assert len(ElementTree.parse(tmp_path / "audit.xml").findall(".//failure")) == 1
    sway = distract.compare(released, new).numbers["audit"].set_index("figure").loc["sway"]
    assert sway.change == pytest.approx(new.audit["sway"] - released.audit["sway"])

    wrong: list[dict[str, Any]] = [{}, {"max_swayed": 50}, {"max_sway": math.nan}, {"max_sway": True}]
    for limits in wrong:
        with pytest.raises(distract.ManifestError):
            new.check(**limits)


def test_the_audit_is_run_only_when_it_is_asked_for(study: distract.Study, tmp_path: Path) -> None:
    with pytest.raises(distract.RunError, match="no audit"):
        study.check(max_swayed=1)
    with pytest.raises(distract.RunError, match="audit=True"):
        _ = study.audit
    assert run(tmp_path, settings={"skip": ["reduce"]}, intervene=False, audit=True).audit["programs"] > 0
