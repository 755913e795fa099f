"""The queue of learning, which is a table, and the stages that it runs."""
