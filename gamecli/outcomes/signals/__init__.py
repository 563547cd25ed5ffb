"""The measurements that the detectors read: rest, repulsion, trends, recurrence and exponents."""
