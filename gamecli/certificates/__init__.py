"""The claims that a certificate makes, and the checks that prove them.

This package and `gamecli.exact` are all that a sceptic must read. Nothing here searches: each check
is given a witness, and passes only if that witness proves its claim. The provers call the same
checks, so what `verify` reports is what `verify --check` accepts. Start reading at `check.py`.
"""
