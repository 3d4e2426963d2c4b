"""Each test has an interpreter of its own, which has imported nothing yet and may be sent a signal."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

PRELUDE = """
import os, signal, sys, threading, time
import distract
from planted import FIELDS, SETTINGS, predict, records

out = sys.argv[1]
signal.signal(signal.SIGINT, signal.default_int_handler)

def before_each_import(action):
    class Finder:
        def find_spec(self, name, path, target=None):
            action(name)
    sys.meta_path.insert(0, Finder())

def interrupt_and_resume(model):
    def run():
        return distract.run(records(40), model, fields={"code": "func"}, intervene=False, out=out)
    try:
        run()
    except KeyboardInterrupt:
        print("interrupted", os.path.exists(out + "/report"))
    print(run().summary["samples"])
"""


def assert_prints(expected: str, script: str, out: Path) -> None:
    words = [sys.executable, "-c", PRELUDE + script, out]
    ran = subprocess.run(words, cwd=os.path.dirname(__file__), capture_output=True, text=True)
    assert ran.stdout == expected, ran.stderr


def test_ctrl_c_stops_rust_while_other_threads_run_and_the_same_call_resumes(tmp_path: Path) -> None:
    # The signal comes from another thread, which could not run if Rust held the interpreter's lock.
    script = """
def interrupt():
    while not os.path.exists(out + "/reduce/stage.json"):
        time.sleep(0.001)
    os.kill(os.getpid(), signal.SIGINT)

threading.Thread(target=interrupt, daemon=True).start()
interrupt_and_resume("builtin:vuln-cnn")
"""
    assert_prints("interrupted False\n40\n", script, tmp_path)


# Each is reached when a part of its package has been imported, and a part has not. tqdm imports asyncio.
@pytest.mark.parametrize("module", ["asyncio.runners", "numpy.linalg", "pandas.io.api", "pyarrow.types"])
def test_the_same_call_resumes_after_ctrl_c_in_the_middle_of_an_import(tmp_path: Path, module: str) -> None:
    script = f"""
awaited = [{module!r}]
def interrupt(name):
    if name in awaited:
        awaited.clear()
        os.kill(os.getpid(), signal.SIGINT)

before_each_import(interrupt)
interrupt_and_resume(predict)
"""
    assert_prints("interrupted False\n40\n", script, tmp_path)


@pytest.mark.parametrize(
    "call",
    [
        'distract.run(records(4), predict, fields=FIELDS, intervene=False, out=out).table("reduce/steps")',
        'distract.rewrite(records(4), "normalise", fields=FIELDS)',
        'distract.explain(records()[0]["func"], predict, language="c").distractors',
        "distract.open(os.environ['STUDY']).findings",
        "distract.compare(os.environ['STUDY'], os.environ['STUDY'])",
    ],
)
def test_no_call_imports_a_package_where_ctrl_c_could_cut_it_short(study, tmp_path, monkeypatch, call) -> None:
    monkeypatch.setenv("STUDY", str(study.path))
    script = f"""
exposed = []
before_each_import(lambda name: signal.getsignal(signal.SIGINT) is signal.default_int_handler and exposed.append(name))
{call}
print([name for name in exposed if hasattr(sys.modules.get(name), "__path__")], "pandas" in sys.modules)
"""
    assert_prints("[] True\n", script, tmp_path)


def test_a_study_runs_on_a_thread_that_gets_no_signals(tmp_path: Path) -> None:
    script = """
def run():
    print(distract.run(records(4), predict, fields=FIELDS, intervene=False, out=out).summary["samples"])

thread = threading.Thread(target=run)
thread.start()
thread.join()
"""
    assert_prints("4\n", script, tmp_path)
