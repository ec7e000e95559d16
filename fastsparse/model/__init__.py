"""What is learnt: the features, the label, the kept columns, and their stored state."""
