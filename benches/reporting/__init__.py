"""Runs maskloom and its peers, and writes what they measured into the docs."""
