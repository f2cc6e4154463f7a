"""Who runs what, in which process and in what order, whatever the kind of program."""
