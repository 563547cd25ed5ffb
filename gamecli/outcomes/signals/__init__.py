"""The measurements of a run that the detectors read: rest, trends, recurrence and exponents."""
