"""The parts that several kinds of figure share."""
