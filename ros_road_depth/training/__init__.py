"""Networks, training and export. Nothing outside this package imports torch."""
