import math
import os
import subprocess
import sys
import threading
import traceback
import warnings

import numpy
import pytest
from conftest import assert_same_results, run, run_briefly
from planted import PLANTED, Counting, as_model, predict, records, risk

import distract


def each(result_of):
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
def test_every_form_of_result_gives_the_same_predictions(tmp_path, result_of):
    predictions = run_briefly(tmp_path, each(result_of)).table("infer/predictions")
    risks = [risk(record["func"]) for record in records(6)]
    assert predictions.label.tolist() == [str(int(score > 0.5)) for score in risks]
    assert predictions.score.tolist() == [max(score, 1 - score) for score in risks]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (each(lambda score: {0: math.nan, 1: score}), "score nan"),
        (each(lambda score: {0: -2.0, 1: 3.0}), "must be a probability"),
        (each(lambda score: [0.0, 1.0]), "return a dict"),
        (each(lambda score: score), "return a dict"),
        (each(lambda score: {1: score}), "two or more"),
        (each(lambda score: (None, score)), "a label must be"),
        (lambda programs: predict(programs)[1:], "5 results for 6 programs"),
        (lambda programs: None, "must return a list"),
    ],
)
def test_what_is_no_prediction_stops_the_run(tmp_path, model, message):
    with pytest.raises(distract.ModelError, match=message):
        run_briefly(tmp_path, model)


def test_named_classes_are_matched_by_their_order_only_with_a_warning(tmp_path):
    model = each(lambda score: {"unsafe": score, "safe": 1 - score})
    with pytest.warns(distract.DistractWarning, match=r"by the order of the function's labels \(unsafe, safe\)"):
        run_briefly(tmp_path, model)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        study = run_briefly(tmp_path, model, settings={"model.classes": [1, 0]})
    assert not any("order" in str(warning.message) for warning in caught)
    assert study.table("infer/predictions").label.tolist() == [str(int(risk(row["func"]) > 0.5)) for row in records(6)]


def test_a_function_gets_small_batches_with_their_queries_on_the_callers_thread(tmp_path):
    calls = []

    def model(programs, queries):
        calls.append((threading.current_thread(), len(programs), set(queries)))
        return predict(programs)

    run_briefly(tmp_path, model, fields={"code": "func", "query": "project"}, batch_size=4)
    threads, sizes, queries = zip(*calls, strict=True)
    assert (set(threads), max(sizes), set().union(*queries)) == ({threading.current_thread()}, 4, {"p0", "p1"})


def test_a_long_or_invalid_program_is_skipped_with_its_reason_or_clipped(tmp_path):
    def model(programs):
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
def test_an_exception_comes_back_as_itself_and_the_same_call_resumes(counted, tmp_path, error, share):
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
def test_a_changed_function_never_meets_the_old_answers(tmp_path, changed_risk):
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


def test_versions_share_no_answers_and_each_keeps_its_own(tmp_path):
    def asked(version):
        model = Counting()
        run(tmp_path, model, version=version, intervene=False)
        return model.asked

    first = asked("first")
    assert asked("second") == first
    assert asked("first") < first / 2


def test_ctrl_c_stops_rust_while_other_threads_run_and_the_same_call_resumes(tmp_path):
    # The signal comes from another thread, which could not run if Rust held the interpreter's lock.
    script = """
import os, signal, sys, threading, time
import distract
from planted import records

out = sys.argv[1]
def interrupt():
    while not os.path.exists(out + "/reduce/stage.json"):
        time.sleep(0.001)
    os.kill(os.getpid(), signal.SIGINT)

def run():
    arguments = {"fields": {"code": "func"}, "intervene": False}
    return distract.run(records(40), "builtin:vuln-cnn", out=out, **arguments)

signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Thread(target=interrupt).start()
try:
    run()
except KeyboardInterrupt:
    print("interrupted", os.path.exists(out + "/report"))
print(run().summary["samples"])
"""
    ran = subprocess.run(
        [sys.executable, "-c", script, tmp_path], cwd=os.path.dirname(__file__), capture_output=True, text=True
    )
    assert ran.stdout == "interrupted False\n40\n", ran.stderr
