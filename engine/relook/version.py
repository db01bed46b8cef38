"""Relook's version, where any module can import it without a cycle."""

__version__ = "0.4.0"
