# Programs that make process trees, end in every way, and meet faults and limits.
