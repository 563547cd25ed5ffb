"""Running tasks on threads, processes or a cluster, and resuming unfinished work."""
