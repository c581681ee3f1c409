"""A lab's files as they are: ``recordings``, ``tables``, ``matching`` the two, and ``writing`` results."""
