"""Cases, policies, metrics and intervals: small objects and pure functions on columns."""
