"""Events, committed with the change that caused them and dispatched later."""
