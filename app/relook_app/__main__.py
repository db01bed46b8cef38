"""`python -m relook_app` is the `relook` command."""

from relook_app.cli import main

main()
