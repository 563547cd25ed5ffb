"""The two papers: their claims as data, checked with `proofs/`, and the reproduction report."""
