"""Reading specs. Only their shape is checked here; whether parameters are feasible is for each family to say."""
