"""Files that ship with Relook."""

from pathlib import Path

FOLDER = Path(__file__).parent
MODELS = FOLDER / "models"
DEMO_CLIP = FOLDER / "synthetic-demo.mp4"
ICON = FOLDER / "icon.svg"
ARROW = FOLDER / "arrow.svg"
FINDING_SOUND, MISSED_SOUND = FOLDER / "finding.wav", FOLDER / "missed.wav"
SCENE_NETWORK = FOLDER / "scene.onnx"
TEXT_DETECTOR = FOLDER / "lettering.onnx"
