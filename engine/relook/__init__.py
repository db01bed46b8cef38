"""Relook: video in, findings out. Research software, not a certified medical device."""

from relook.api import analyze, segment
from relook.errors import RelookError
from relook.inference import open_runtime
from relook.inference.model import load_model
from relook.observation import Observation
from relook.perception.outlines import Outline
from relook.perception.view import View
from relook.pipeline import Analyser
from relook.procedure.records import Alert, AlertKind, ExaminedBy, Finding, Status
from relook.settings import Settings
from relook.version import __version__
from relook.video.frame import RgbFrame

__all__ = [
    "Alert",
    "AlertKind",
    "Analyser",
    "ExaminedBy",
    "Finding",
    "Observation",
    "Outline",
    "RelookError",
    "RgbFrame",
    "Settings",
    "Status",
    "View",
    "__version__",
    "analyze",
    "load_model",
    "open_runtime",
    "segment",
]
