"""`distract.run`."""

from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from distract._data import as_parquet
from distract._folders import Place, beside_others, default_name
from distract._function import OverPrograms
from distract._setup import PathLike, Setup, is_path
from distract._study import Study
from distract._work import perform


def run(
    data: Any,
    model: Any = None,
    *,
    fields: Mapping[str, str] | None = None,
    language: str | None = None,
    out: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    intervene: bool = True,
    audit: bool | None = None,
    tokenizer: Any = None,
    subwords: OverPrograms | None = None,
    version: str | int | None = None,
    batch_size: int = 32,
    jobs: int | None = None,
    progress: bool = True,
) -> Study:
    """Finds the tokens that sway a model on a dataset.

    Only what is missing from `out` is computed, so the same call resumes after Ctrl-C or an exception.

    Args:
        data: A pandas, Polars or Arrow table, a Hugging Face dataset, a list of dicts or of programs, or a path or URL
            as in `ingest.path`. A path that ends in `.toml` is a manifest, which the other arguments override.
        model: A source as in `model.source`, a transformers pipeline or model, or a function. A function takes a list
            of programs, and returns for each a dict of probabilities by label, a `(label, score)` pair, or `Invalid`.
            If it has a parameter called `queries`, that gets each sample's query.
        fields: The data's column for each field, as in `{"code": "func", "label": "target"}`.
        language: Such as `"c"` or `"java"`. By default, each sample's own, or the one in which most of them parse.
        out: The run's folder. By default it is under `runs/`, and named after the model, with a number if
            another study has that name.
        settings: Any keys of a manifest, as in `{"reduce.limit": 200}`. `None` removes a key.
        intervene: Whether to test the suspects on held-out programs, which is what gives `Study.findings`.
        audit: Whether to put the audit's probes to the model, which `Study.check` needs. By default, only if the
            manifest or the settings have that section.
        tokenizer: That of a transformers model, or the path of one for a source or a function.
        subwords: For a function: another that gives each program's length in the model's subwords. Programs that are
            longer than the setting `model.max_length` are then kept from the model, and controls are matched by it.
        version: A name for this state of a function's weights and code. Two versions never share stored answers.
            Without one, the function is known by its code and by what it answers when it is asked again.
        batch_size: The most programs that a function or a transformers model is given at once.
        jobs: Threads for distract's own work. By default there is one for each core.
        progress: Whether to show progress bars.

    Raises:
        ManifestError: An argument or a setting is wrong.
        ModelError: The function returned something that is no prediction.
        RunError: A stage failed.

    Example:
        def predict(programs):
            return [{0: 0.2, 1: 0.8} if "strcpy" in code else {0: 0.9, 1: 0.1} for code in programs]

        study = distract.run(frame, model=predict, fields={"code": "func"}, language="c", out="runs/strcpy")
        study.findings.query("replicated")
    """
    setup = Setup()
    setup.add_data(data, fields, language)
    setup.add_settings(settings)
    setup.add_model(model, tokenizer, subwords, version, batch_size)
    # Absolute, since the user's function may change the current folder.
    folder = Path(Path("runs", default_name(setup)) if out is None else out).expanduser().resolve()
    if setup.get("name") is None and setup.manifest is None:
        setup.set("name", folder.name.replace("\\", " "))

    stages = {"intervene": bool(intervene)} | ({} if audit is None else {"audit": bool(audit)})
    with nullcontext() if is_path(data) else as_parquet(data) as table:
        place = Place(folder)
        with nullcontext() if out is not None else beside_others(place, setup, table, stages):
            arguments = {"setup": setup.for_task(), "out": place.folder, "stages": stages, "table": table}
            perform({"run": arguments}, function=setup.function, out=place.folder, jobs=jobs, progress=progress)
    return Study(place.folder)
