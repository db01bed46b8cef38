"""The scene network: its labels, synthetic examples, training and evaluation. docs/scene.md describes it."""
