"""Evaluation results, as people read them."""

from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

COLUMNS = {
    "images": ("Frames", "d"),
    "threshold": ("Threshold", ".3f"),
    "dice": ("Dice", ".3f"),
    "found": ("Polyp found", ".1%"),
    "boundary_error": ("Boundary error, px", ".2f"),
    "false_outlines": ("False outline", ".1%"),
    "any_outline": ("Any outline", ".1%"),
}


def print_evaluation(result: dict[str, Any]) -> None:
    """Print what `evaluate_model` or `evaluate_maps` gave."""
    console = Console(markup=False)
    titles = {
        "operating": f"At the operating threshold ({result['threshold']:.3f})",
        "paper": "By the papers' protocol",
    }
    for protocol, mean in result["mean"].items():
        table = Table("Set", "Dice", "IoU", "Precision", "Recall", title=titles[protocol], box=box.SIMPLE)
        rows = [(name, figures[protocol]) for name, figures in result["sets"].items() if protocol in figures]
        for name, overlap in [*rows, ("Mean", mean)]:
            table.add_row(name, *(f"{value:.3f}" for value in overlap.values()))
        console.print(table)

    for key, heading in (("sets", "Set"), ("sizes", "Polyp size"), ("sensitivities", "Sensitivity")):
        if parts := result.get(key):
            columns = [column for column in COLUMNS if any(column in figures for figures in parts.values())]
            table = Table(heading, *(COLUMNS[column][0] for column in columns), box=box.SIMPLE)
            for name, figures in parts.items():
                table.add_row(
                    name, *(format(figures[c], COLUMNS[c][1]) if c in figures else "" for c in columns)
                )
            console.print(table)
    if (share := result.get("cross_validated_false_outlines")) is not None:
        console.print(f"With each recording left out of setting the threshold: {share:.1%} false outlines.")
