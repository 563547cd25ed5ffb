"""Exact proofs of identities and inequalities on a region."""
