"""Theorems and their proofs, written for people in Markdown and LaTeX."""
