"""Benchmarks: the cases that `cykern bench` and asv share, the peers, and the race between them."""
