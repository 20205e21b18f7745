"""What people run: the command line, doctor, evaluation, comparison and live trials."""
