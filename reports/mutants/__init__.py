"""`nox -s mutants`: how much of a real adapter a run reaches, and which mutants of it the gate kills."""
