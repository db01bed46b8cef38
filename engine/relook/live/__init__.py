"""A procedure as it happens: capture and analysis, each on its own thread. No Qt."""
