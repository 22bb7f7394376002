"""Which of several monitors to deploy at a budget, from their scores on labelled cases."""
