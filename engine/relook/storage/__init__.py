"""What is kept on disk: a record as its journal of events, and a live procedure's video. No rules."""
