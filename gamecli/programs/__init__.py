"""Step programs: build them, differentiate them, print them."""
