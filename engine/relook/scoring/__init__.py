"""Score a model on labelled video, as clinical papers do. docs/scoring.md defines every figure.

observations → `matching` (frame by frame) → `verdicts` (for a video) → `figures` → `outputs`
"""
