"""What can be told from one frame: field of view, view quality, motion, outlines."""
