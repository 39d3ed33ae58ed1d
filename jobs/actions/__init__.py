"""What a task can do: one module for each action. `registry.actions()` lists them."""
