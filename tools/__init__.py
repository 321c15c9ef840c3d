"""Programs that make the generated files of the package. They are not in the wheel."""
