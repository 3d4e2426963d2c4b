import os
from pathlib import Path

import nbformat
from conftest import REPOSITORY
from nbclient import NotebookClient

import distract


def test_the_example_notebook_goes_from_a_finding_to_a_remedy(tmp_path: Path) -> None:
    data = Path(os.environ["DISTRACT_DATA"]).resolve()
    detector = data.parent / "models/compressor/defect"
    notebook = nbformat.read(REPOSITORY / "examples/devign.ipynb", as_version=4)
    local_files = {
        "DATA": data / "devign/test.jsonl.gz",
        "WEIGHTS": detector / "model.bin",
        "TOKENIZER": detector / "BPE_1000.json",
    }
    (place,) = (number for number, cell in enumerate(notebook.cells) if "parameters" in cell.metadata.get("tags", []))
    assignments = "\n".join(f"{name} = {str(path)!r}" for name, path in local_files.items())
    notebook.cells.insert(place + 1, nbformat.v4.new_code_cell(assignments))

    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    nbformat.write(notebook, tmp_path / "executed.ipynb")

    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum('class="distract' in output.get("text/html", "") for output in shown) == 3
    assert any("image/png" in output for output in shown)
    assert any("application/vnd.jupyter.widget-view+json" in output for output in shown)
    before, after = (distract.open(tmp_path / "runs" / name).findings for name in ["devign", "devign-normalised"])
    both = before.query("replicated and is_name").merge(after, on=["token", "edit"], suffixes=("", "_after"))
    renamed, inserted = both.query("edit == 'rename'"), both.query("edit == 'insert'")
    assert len(renamed) > 0 and (renamed.shift_after == 0).all()
    # What a macro might use is not dropped, so a part of an unused name's effect is left.
    assert len(inserted) > 0 and inserted.shift_after.abs().sum() < inserted["shift"].sum() / 2
