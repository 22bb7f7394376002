"""Task folders, boards, cards and submissions, with a package for each kind of task."""
