"""Bytes to pixels and back: the one decode path that every command shares."""
