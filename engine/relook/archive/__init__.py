"""Many recordings at once: finding them, skipping what is done, and one table at the end."""
