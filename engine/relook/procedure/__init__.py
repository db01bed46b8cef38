"""One procedure's state, the events that change it, and the rules that decide on alerts.

Plain logic on `FrameFeatures` and the user's marks, with no pixels, clock or thread.
"""
