"""Tables, objects, queues, executions and secrets."""
