"""What a live procedure leaves on disk, written so that it survives a crash."""
