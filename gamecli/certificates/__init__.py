"""What a certificate says, and the checks of it. With `exact`, it is all that a sceptic must read.

Nothing here looks for anything: each check takes a witness, and is true only if that proves its
claim. The provers call the same checks, so what `verify` reports is what `--check` accepts.
"""
