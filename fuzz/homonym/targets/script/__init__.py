"""Cases as Python scripts: the parts that do not depend on the compiler."""
