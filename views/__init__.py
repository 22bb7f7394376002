"""Results as escaped HTML. The builder, the browser and reports all draw with this one code."""
