"""Measurements that take minutes, and so stand apart from the tests. docs/speed.md has their figures."""
