"""The AWS services that the template uses, kept in a data folder.

moto validates and evaluates DynamoDB writes and interprets the state machines. It keeps its state
in memory and is not atomic, so the state itself lives in SQLite.
"""
