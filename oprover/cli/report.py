from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from oprover.errors import UserError
from oprover.evaluate.folder import EvaluationFolder
from oprover.evaluate.report import evaluation_page, run_page
from oprover.evolve.run import Run
from oprover.files import write_text
from oprover.terminal import printable
from oprover.train.metrics import read_metrics


async def run(options: Namespace) -> int:
    if (folder := EvaluationFolder(options.folder)).exists:
        page = evaluation_page(folder, options.rollouts)
    else:
        page = _of_run(options.folder)
    write_text(output := options.output or options.folder / "report.html", "".join(page))
    print(printable(str(output)))
    return 0


def _of_run(folder: Path) -> Iterator[str]:
    if not (run := Run(folder)).exists:
        raise UserError(f"{folder} holds neither an evaluation nor a run")
    files = sorted((folder / "metrics").glob("*.jsonl"), key=lambda file: file.stat().st_mtime)
    metrics = {file.stem: list(read_metrics(file)) for file in files}
    return run_page(folder.resolve().name, run.stages, metrics)
