import math
import re
import threading
import traceback
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy
import pytest
from conftest import assert_same_results, run, run_briefly
from planted import PLANTED, Counting, as_model, predict, records, risk

import distract


def each(result_of: Callable[[float], Any]) -> Callable[[list[str]], list[Any]]:
    return lambda programs: [result_of(risk(code)) for code in programs]


@pytest.mark.parametrize(
    "result_of",
    [
        lambda score: {True: score, False: 1 - score},
        lambda score: (numpy.int64(score > 0.5), numpy.float64(max(score, 1 - score))),
        lambda score: {"label": str(int(score > 0.5)), "score": max(score, 1 - score)},
        lambda score: [{"label": "1", "score": score}, {"label": "0", "score": 1 - score}],
    ],
)
def test_every_form_of_result_gives_the_same_predictions(tmp_path: Path, result_of: Callable[[float], Any]) -> None:
    predictions = run_briefly(tmp_path, each(result_of)).table("infer/predictions")
    risks = [risk(record["func"]) for record in records(6)]
    assert predictions.label.tolist() == [str(int(score > 0.5)) for score in risks]
    assert predictions.score.tolist() == [max(score, 1 - score) for score in risks]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (each(lambda score: {0: math.nan, 1: score}), "score nan"),
        (each(lambda score: {0: -2.0, 1: 3.0}), "must be one probability"),
        (each(lambda score: {"yes": 0.3, "no": 0.1}), "must add up to 1"),
        (each(lambda score: [0.0, 1.0]), "return a dict"),
        (each(lambda score: [0, 1]), "return a dict"),
        (lambda programs: numpy.full((len(programs), 2), 0.5), r"dict\(enumerate\(row\)\)"),
        (each(lambda score: score), "return a dict"),
        (each(lambda score: {1: score}), "two or more"),
        (each(lambda score: (None, score)), "a label must be"),
        (lambda programs: predict(programs)[1:], "5 results for 6 programs"),
        (lambda programs: None, "must return a list"),
    ],
)
def test_what_is_no_prediction_stops_the_run(tmp_path: Path, model: Any, message: str) -> None:
    with pytest.raises(distract.ModelError, match=message):
        run_briefly(tmp_path, model)


def test_named_classes_are_matched_by_key_or_refused(tmp_path: Path) -> None:
    def labels(model: Any, classes: Any, **arguments: Any) -> list[str]:
        study = run_briefly(tmp_path, model, settings={"model.classes": classes}, **arguments)
        return study.table("infer/predictions").label.tolist()

    right = [str(int(risk(row["func"]) > 0.5)) for row in records(6)]
    fixed = each(lambda score: {"unsafe": score, "safe": 1 - score})
    ranked = each(lambda score: dict(sorted([("unsafe", score), ("safe", 1 - score)], key=lambda pair: -pair[1])))
    with pytest.raises(distract.ManifestError, match='"model.classes": {"unsafe": …, "safe": …}'):
        labels(fixed, None)
    with pytest.raises(distract.ManifestError, match="a list cannot say which is which"):
        labels(ranked, [1, 0])
    assert labels(fixed, [1, 0]) == labels(ranked, {"safe": 0, "unsafe": 1}) == right

    words = [row | {"target": ["safe", "unsafe"][row["target"]]} for row in records(6)]
    assert labels(fixed, ["safe", "unsafe"], data=words) == [["safe", "unsafe"][int(label)] for label in right]


@pytest.mark.parametrize("leading", [0, 20])
def test_a_pair_whose_score_is_the_other_labels_is_refused(tmp_path: Path, leading: int) -> None:
    rows = records(80)
    risky = [row for row in rows if risk(row["func"]) > 0.5][:leading]
    with pytest.raises(distract.RunError, match="that pair's own label"):
        run_briefly(
            tmp_path, each(lambda score: (int(score > 0.5), score)), risky + [row for row in rows if row not in risky]
        )


LONG = [row | {"func": row["func"].replace("return", "to++; " * 50 + "return")} for row in records(6)]


def blend(code: str) -> float:
    """Like a network's, it depends on every character."""
    return 0.1 + 0.8 * zlib.crc32(code.encode()) / 2**32


@pytest.mark.parametrize(
    ("risk_of", "end"),
    [
        (lambda code: blend(code[:300]), "end"),
        (lambda code: blend(" ".join(code.split()[-40:])), "start"),
        (lambda code: risk(code[:200]), "end"),
    ],
)
def test_a_function_that_truncates_is_refused(tmp_path: Path, risk_of: Callable[[str], float], end: str) -> None:
    with pytest.raises(distract.ModelError, match=f"ignores the {end} of a program"):
        run_briefly(tmp_path, as_model(risk_of), LONG)


@pytest.mark.parametrize(
    "risk_of",
    [
        blend,
        risk,
        lambda code: blend(code[:600]),
        lambda code: blend(code.split("(")[0]),
        lambda code: blend((re.findall("strcpy|memmove", code) or [""])[0]),
        lambda code: risk(code) if code.count("{") == code.count("}") == 1 else 1 / 0,
    ],
)
def test_one_that_reads_all_that_it_is_given_or_only_one_thing_is_not(
    tmp_path: Path, risk_of: Callable[[str], float]
) -> None:
    assert run_briefly(tmp_path, as_model(risk_of), LONG).table("infer/predictions").label.notna().all()


def test_a_function_gets_small_batches_with_their_queries_on_the_callers_thread(tmp_path: Path) -> None:
    calls = []

    def model(programs: list[str], queries: list[str]) -> list[Any]:
        calls.append((threading.current_thread(), len(programs), set(queries)))
        return predict(programs)

    run_briefly(tmp_path, model, fields={"code": "func", "query": "project"}, batch_size=4)
    threads, sizes, queries = zip(*calls, strict=True)
    assert (set(threads), max(sizes), set().union(*queries)) == ({threading.current_thread()}, 4, {"p0", "p1"})


def test_lengths_are_asked_for_together_and_stored_with_their_own_programs(tmp_path: Path) -> None:
    sizes = []

    def subwords(programs: list[str]) -> list[int]:
        sizes.append(len(programs))
        return [len(code) for code in programs]

    # The second time the answers are stored, so the lengths do not come along with them.
    for also in ([], ["suspect"]):
        sizes.clear()
        study = run(tmp_path, subwords=subwords, version="1", settings={"intervene.also": also})
    trials = study.table("intervene/trials")
    assert trials.subwords.tolist() == trials.code.str.len().tolist()
    assert sizes.count(1) < sum(sizes) / 4


def test_a_long_or_invalid_program_is_skipped_with_its_reason_or_clipped(tmp_path: Path) -> None:
    def model(programs: list[str]) -> list[Any]:
        assert max(map(len, programs)) <= 200
        return [distract.Invalid("odd") if "copy_1" in code else predict([code])[0] for code in programs]

    rows = records(6)
    rows[2]["func"] = rows[2]["func"].replace("return", "to++; " * 50 + "return")
    arguments = {"model": model, "data": rows, "subwords": lambda programs: map(len, programs)}
    skipped = run_briefly(tmp_path, settings={"model.max_length": 200}, **arguments).table("infer/predictions")
    assert skipped.reason[1] == "unreadable: odd" and skipped.reason[2].startswith("too long")
    clipped = run_briefly(tmp_path, settings={"model.max_length": 200, "model.overlong": "clip"}, **arguments)
    assert clipped.table("infer/predictions").visible.notna().tolist() == [number == 2 for number in range(6)]


@pytest.mark.parametrize(("error", "share"), [(ZeroDivisionError("mine"), 0.8), (KeyboardInterrupt(), 0.5)])
def test_an_exception_comes_back_as_itself_and_the_same_call_resumes(
    counted: tuple[distract.Study, int], tmp_path: Path, error: BaseException, share: float
) -> None:
    study, all_programs = counted
    with pytest.raises(type(error)) as raised:
        run(tmp_path, Counting(limit=share * all_programs, error=error))
    assert raised.value is error and traceback.extract_tb(raised.tb)[-1].name == "__call__"
    with pytest.raises(distract.RunError, match="not whole"):
        distract.open(tmp_path)

    mended = Counting()
    assert_same_results(run(tmp_path, mended), study)
    assert mended.asked < (1.25 - share) * all_programs


@pytest.mark.parametrize(
    "changed_risk",
    [
        lambda code: risk(code, planted="cursor"),
        # These leave the prediction of every original as it was.
        lambda code: risk(code) if "return" in code else 0.9 * risk(code),
        lambda code: risk(code) if PLANTED not in code or f"return {PLANTED}" in code else 0.9 * risk(code),
        # This changes one sample alone.
        lambda code: risk(code) + 0.01 * ("copy_77(" in code),
    ],
)
def test_a_changed_function_never_meets_the_old_answers(tmp_path: Path, changed_risk: Callable[[str], float]) -> None:
    behaviour = {"risk": risk}
    model = as_model(lambda code: behaviour["risk"](code))
    before = run(tmp_path / "shared", model)
    behaviour["risk"] = changed_risk
    with pytest.warns(distract.DistractWarning, match="no longer gives the answers"):
        after = run(tmp_path / "shared", model)
    assert_same_results(after, run(tmp_path / "fresh", model))
    with pytest.raises(distract.RunError, match="a later run has replaced"):
        for name in before.tables:
            before.table(name)


NOTEBOOK_CELL = """
def risk_of(code):
    return risk(code) + 0.1 * (code == {special!r})

class Model:
    def predict(self, programs):
        # {comment}
        return [{{0: 1 - risk_of(code), 1: risk_of(code)}} for code in asked(programs)]
"""


def test_an_edit_that_changes_a_single_answer_is_noticed_and_a_comment_is_no_edit(tmp_path: Path) -> None:
    def study_with(special: str, comment: str = "") -> tuple[distract.Study, list[str]]:
        asked = []
        names = {"__name__": "__main__", "risk": risk, "asked": lambda programs: asked.extend(programs) or programs}
        exec(NOTEBOOK_CELL.format(special=special, comment=comment), names)
        return run(tmp_path, names["Model"]().predict, records(40), {"reduce.limit": 2, "intervene.tokens": 3}), asked

    before, asked_first = study_with("")
    _, asked_again = study_with("", comment="tidied")
    assert len(asked_again) < len(asked_first) / 2
    trials = before.table("intervene/trials")
    # No recheck would see this one.
    special = trials[trials.phase.eq("test") & ~trials.code.isin(asked_again)].iloc[0]
    after, _ = study_with(special.code)
    scores = after.table("intervene/trials").query("code == @special.code").score
    assert abs(scores.iloc[0] - special.score) == pytest.approx(0.1)


def test_a_function_that_is_mended_after_an_exception_keeps_its_answers(
    counted: tuple[distract.Study, int], tmp_path: Path
) -> None:
    study, all_programs = counted
    with pytest.raises(MemoryError):
        run(tmp_path, Counting(limit=0.8 * all_programs, error=MemoryError()))
    counting = Counting()
    assert_same_results(run(tmp_path, lambda programs: counting(programs)), study)
    assert counting.asked < 0.45 * all_programs


def test_versions_share_no_answers_and_each_keeps_its_own(tmp_path: Path) -> None:
    def asked(version: str) -> int:
        model = Counting()
        run(tmp_path, model, version=version, intervene=False)
        return model.asked

    first = asked("first")
    assert asked("second") == first
    assert asked("first") < first / 2
