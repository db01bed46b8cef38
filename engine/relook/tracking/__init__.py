"""Detections become tracks, and tracks become polyps that are known again when they return.

Plain logic on `FrameFeatures`. With no pixels, clock, thread or frame count in here, the same features
give the same result, live or replayed.
"""
