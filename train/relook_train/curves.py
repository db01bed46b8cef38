"""Each epoch's figures, as a table and as a plot."""

import csv
import math
from pathlib import Path
from typing import Any

import lightning
from matplotlib.figure import Figure

from relook.files import written_whole


class Curves(lightning.Callback):
    """Its rows live in the checkpoint, so a resumed run draws one unbroken curve."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.rows: list[dict[str, float]] = []

    def state_dict(self) -> dict[str, Any]:
        """The rows so far, for the checkpoint."""
        return {"rows": self.rows}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Take the rows from a checkpoint."""
        self.rows = state_dict["rows"]

    def on_train_epoch_end(self, trainer: lightning.Trainer, pl_module: lightning.LightningModule) -> None:
        """Add the epoch's row, and write curves.csv and curves.png again."""
        figures = {name: round(float(value), 4) for name, value in trainer.callback_metrics.items()}
        self.rows.append({"epoch": trainer.current_epoch + 1} | figures)
        if not trainer.is_global_zero:
            return
        with written_whole(self.folder / "curves.csv") as path, path.open("w", newline="") as file:
            table = csv.DictWriter(file, list(self.rows[-1]))
            table.writeheader()
            table.writerows(self.rows)

        figure = Figure((10, 4), layout="constrained")
        training, validation = figure.subplots(1, 2)
        for name in figures:
            axes = training if name.endswith("loss") else validation
            axes.plot(
                [row["epoch"] for row in self.rows],
                [row.get(name, math.nan) for row in self.rows],
                ".-",
                label=name,
            )
        for axes, title in ((training, "Loss"), (validation, "Validation")):
            axes.set(title=title, xlabel="epoch")
            axes.grid(alpha=0.3)
            axes.legend()
        with written_whole(self.folder / "curves.png") as path:
            figure.savefig(path)
