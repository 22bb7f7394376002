"""The comparison of monitors as HTML: for its page, live or drawn ahead, and for its report."""
